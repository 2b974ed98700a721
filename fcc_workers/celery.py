"""The Celery app: `celery -A fcc_workers worker`, `… beat` and `… flower`."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import iter_modules
from runpy import run_path
from traceback import format_exc
from typing import Any

from celery import Celery, signals

from fcc_workers import db, outbound
from fcc_workers.broker import flower, prefork, steps
from fcc_workers.health import destinations
from fcc_workers.settings import SettingError, settings
from fcc_workers.tick_table import BACKGROUND, BACKGROUND_PROCESSES
from fcc_workers.unknown_settings import warn_of_unknown_settings

HERE = Path(__file__).parent


@contextmanager
def _exit_on_error() -> Iterator[None]:
    """End the process if its set-up fails. Celery would swallow the error, and run without the rest."""
    try:
        yield
    except SettingError as error:
        sys.exit(f"fcc: {error}")
    except Exception:
        sys.exit(format_exc())


warn_of_unknown_settings()
app = Celery(
    "fcc_workers",
    amqp="fcc_workers.broker.transport:Messaging",
    include=[task.name for task in iter_modules([str(HERE / "tasks")], "fcc_workers.tasks.")],
)
with _exit_on_error():
    # Loaded by its path, because a celeryconfig.py in the current folder would shadow ours.
    _config = run_path(str(HERE.parent / "celeryconfig.py"))
    app.config_from_object({name: value for name, value in _config.items() if name.islower()})
    flower.set_defaults()
    if settings().broker_url:
        # Celery prefers these variables to its configuration, and they may be meant for another application.
        for _name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
            os.environ.pop(f"CELERY_{_name}", None)
app.steps["consumer"].add(steps.WatchChildrenAgain)


@signals.beat_init.connect
def _start_beat(**_: object) -> None:
    with _exit_on_error():
        settings().require("broker_url")


@signals.worker_init.connect
@_exit_on_error()
def _start_worker(sender: Any, **_: object) -> None:
    from fcc_workers.acs import registry  # Slow to import, and only a worker needs it.

    settings().require("broker_url")
    settings().require("database_url")
    registry.check_settings()
    destinations.check_settings()
    db.refuse_newer_database()
    outbound.replace_proxy_variables()
    outbound.warm_up()  # Before the pool is forked, so that no command waits for it.
    # With either, a worker can stop consuming after Redis restarts, and still answer a ping.
    sender.options.update(without_mingle=True, without_gossip=True)
    if BACKGROUND in sender.app.amqp.queues.consume_from:
        prefork.start_at_least(sender, BACKGROUND_PROCESSES)


@signals.worker_before_create_process.connect
def _freeze_imports(**_: object) -> None:
    """Exclude imported modules from garbage collection before a pool process is forked.

    Each large batch would otherwise rescan them, and the scan would copy memory that the pool can share.
    """
    gc.freeze()


@signals.after_setup_logger.connect
def _quieten_logs(**_: object) -> None:
    """Drop the lines about each task. Idle ticks would fill the log, and answers hold subscriber ids."""
    for name in ("celery.worker.strategy", "celery.app.trace", "httpx"):
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("celery.beat").addFilter(lambda record: "Sending due task" not in str(record.msg))

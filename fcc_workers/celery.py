"""The Celery app: `celery -A fcc_workers worker`, `… beat` and `… flower`."""

import gc
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import iter_modules
from runpy import run_path
from typing import Any

from celery import Celery, signals

from fcc_workers import flower_options, reconnecting
from fcc_workers.settings import SettingError, settings

HERE = Path(__file__).parent


@contextmanager
def _exit_on_bad_setting() -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        sys.exit(f"fcc: {error}")


app = Celery(
    "fcc_workers", include=[task.name for task in iter_modules([str(HERE / "tasks")], "fcc_workers.tasks.")]
)
with _exit_on_bad_setting():
    # By its path, because a celeryconfig.py in the current folder would shadow ours.
    _config = run_path(str(HERE.parent / "celeryconfig.py"))
    app.config_from_object({name: value for name, value in _config.items() if name.islower()})
    flower_options.set_defaults()
reconnecting.mend(app)


@signals.beat_init.connect
def _start_beat(**_: object) -> None:
    with _exit_on_bad_setting():
        settings().require("broker_url")


@signals.worker_init.connect
def _start_worker(sender: Any, **_: object) -> None:
    with _exit_on_bad_setting():
        settings().require("broker_url")
        settings().require("database_url")
        if settings().require("acs") != "simulated":
            settings().require("acs_url")
    # With either, a worker can stop consuming after Redis restarts, and still answer a ping.
    sender.options.update(without_mingle=True, without_gossip=True)


@signals.worker_process_init.connect
def _spare_the_collector(**_: object) -> None:
    """Or each batch's rows set off a search for garbage among everything that was imported."""
    gc.freeze()


@signals.after_setup_logger.connect
def _log_no_idle_ticks(**_: object) -> None:
    for name in ("celery.worker.strategy", "celery.app.trace", "httpx"):
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("celery.beat").addFilter(lambda record: "Sending due task" not in str(record.msg))

"""`fcc serve`: the app on a port. It needs neither Redis nor PostgreSQL to be up when it starts."""

import logging
from collections.abc import Callable
from threading import Event, Thread

import uvicorn

from fcc_workers import db
from fcc_workers.settings import settings
from fcc_workers.tasks import sends
from fcc_workers.web.app import create_app

log = logging.getLogger(__name__)


def serve() -> None:
    chosen = settings()
    db.engine()  # A missing or malformed URL is told now, and not at the first request.
    chosen.require("broker_url")
    app = create_app(_in_the_background(sends.wake_outbox))
    # No access log: it would hold a token that someone put in a URL, and every open page's refreshes.
    uvicorn.run(app, host=chosen.listen, port=chosen.http_port, access_log=False, timeout_graceful_shutdown=5)


def _in_the_background(wake: Callable[[], None]) -> Callable[[], None]:
    """A hung Redis holds up this one thread and no answer. Wake-ups asked for meanwhile become one."""
    wanted = Event()

    def work() -> None:
        while wanted.wait():
            wanted.clear()
            try:
                wake()
            except Exception:
                log.exception("Could not wake the outbox: its next tick sends the commands")

    Thread(target=work, daemon=True).start()
    return wanted.set

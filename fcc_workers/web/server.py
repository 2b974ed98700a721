"""`fcc serve`: the app on a port. It needs neither Redis nor PostgreSQL to be up when it starts."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import Full, Queue
from resource import RLIMIT_NOFILE, getrlimit, setrlimit
from threading import Thread
from typing import Any

import uvicorn
from fastapi import FastAPI

from fcc_workers import db
from fcc_workers.broker import flower
from fcc_workers.settings import settings
from fcc_workers.tasks import sends
from fcc_workers.web.app import create_app
from fcc_workers.web.stalls import ImpatientProtocol

log = logging.getLogger(__name__)


def serve() -> None:
    """Check the settings that every request needs, then answer requests until the process is stopped."""
    chosen = settings()
    db.refuse_newer_database()  # Also refuses a missing or malformed URL.
    chosen.require("broker_url")
    chosen.require("api_token")
    wake_outbox = _in_background(sends.wake_outbox, max_waiting=1)
    to_flower = _in_background(sends.to_flower, max_waiting=1000)

    def show_request(
        name: str, front: str, arguments: Mapping[str, Any], answer: Mapping[str, Any], seconds: float
    ) -> None:
        to_flower(name, front, flower.arguments(arguments), flower.answer(answer), seconds)

    app = create_app(wake_outbox, show_request)
    # No access log: it would hold a token that someone put in a URL, and every open page's refreshes.
    server = server_of(app, host=chosen.listen, port=chosen.http_port, access_log=False)
    # Each waiting box has a connection, and a process may often open only 1,024 unless it asks for more.
    with suppress(ValueError):
        setrlimit(RLIMIT_NOFILE, (getrlimit(RLIMIT_NOFILE)[1],) * 2)
    with suppress(KeyboardInterrupt):
        server.run()


def server_of(app: FastAPI, **options: Any) -> uvicorn.Server:
    server = uvicorn.Server(
        uvicorn.Config(app, http=ImpatientProtocol, timeout_graceful_shutdown=5, **options)
    )
    app.state.waiting_boxes.is_closing = lambda: server.should_exit
    return server


def _in_background(send: Callable[..., None], max_waiting: int) -> Callable[..., None]:
    """Return a function that has a thread call `send`, so that a slow or absent Redis delays no answer.

    A call is dropped if it fails, or if `max_waiting` are waiting already.
    """
    waiting: Queue[tuple[object, ...]] = Queue(max_waiting)

    def work() -> None:
        while True:
            try:
                send(*waiting.get())
            except Exception as error:
                log.warning("Could not send to Redis (%s): %r", send.__name__, error)

    def enqueue(*arguments: object) -> None:
        with suppress(Full):
            waiting.put_nowait(arguments)

    Thread(target=work, daemon=True).start()
    return enqueue

"""Share the server's database connections and threads, so that readers never hold up a stop.

The pool has 15 connections. Heavy services, such as verdicts and exports, get four of them, and ordinary
services get five. The rest are left to the urgent services, to `/healthz`, and to finding out who is asking.
A heavy service also ends as soon as its client has left.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import anyio
from anyio import from_thread, to_thread
from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.services.service import Weight, take_turn

SHARES: dict[Weight, int] = {"heavy": 4, "ordinary": 5}
WAIT_SECONDS = 60


class Turns:
    """Middleware under which every service that a request calls waits for a turn in its share."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._shares = {weight: anyio.Semaphore(size) for weight, size in SHARES.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            has_left = partial(from_thread.run, Request(scope, receive).is_disconnected)
            take_turn.set(partial(self._turn, has_left))
            db.client_has_left.set(has_left)
        await self._app(scope, receive, send)

    @contextmanager
    def _turn(self, has_left: Callable[[], bool], weight: Weight) -> Iterator[None]:
        """Hold a turn, from one of the server's threads."""
        if not (share := self._shares.get(weight)):
            yield
            return
        from_thread.run(_wait_for, share)
        outer = take_turn.set(nullcontext)  # A service that calls another needs no second turn.
        try:
            if has_left():
                raise Refusal("client_left")
            yield
        finally:
            take_turn.reset(outer)
            from_thread.run_sync(share.release)


async def _wait_for(share: anyio.Semaphore) -> None:
    with idle_thread(), anyio.move_on_after(WAIT_SECONDS):
        return await share.acquire()
    raise Refusal("server_busy", seconds=WAIT_SECONDS)


@contextmanager
def idle_thread() -> Iterator[None]:
    """Let the server start one more thread, while a request's own thread only waits."""
    threads = to_thread.current_default_thread_limiter()
    threads.total_tokens += 1
    try:
        yield
    finally:
        threads.total_tokens -= 1

"""Celery's prefork pool, with one change: reconnecting to Redis loses no part of a child's message.

A child reports on each task through a pipe, and a long report, such as a traceback, is read in parts.
Celery 5.7 forgets a half-read one when it reconnects. It then takes the rest for the start of a new one, and
waits for ever for a child that it believes to be busy.
"""

from collections.abc import Generator
from inspect import GEN_SUSPENDED, getgeneratorstate
from typing import Any

from celery.concurrency import asynpool, prefork


class _ResultHandler(asynpool.ResultHandler):
    fileno_to_outq: dict[int, Any]  # The children, by the pipes that they write to.

    def _recv_message(self, add_reader: Any, fd: int, callback: Any) -> Generator[None]:
        """Return the reading of this pipe that is under way, or else begin one."""
        child = self.fileno_to_outq[fd]
        # Kept with the child, because a dead child's pipe is given to the next one.
        reading: Generator[None] | None = getattr(child, "reading", None)
        if reading is None or getgeneratorstate(reading) != GEN_SUSPENDED:
            reading = child.reading = super()._recv_message(add_reader, fd, callback)  # type: ignore[misc]
        return reading


class _AsynPool(asynpool.AsynPool):
    ResultHandler = _ResultHandler


class TaskPool(prefork.TaskPool):
    Pool = _AsynPool


def start_at_least(worker: Any, processes: int) -> None:
    """Raise the concurrency of a worker that has not started its pool yet. Its banner shows the result."""
    if isinstance(worker.concurrency, str):  # `-c auto`
        worker._resolve_auto_concurrency()
    worker.concurrency = max(worker.concurrency, processes)

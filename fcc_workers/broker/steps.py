"""A step that a worker takes each time it connects to Redis."""

from typing import Any

from celery import bootsteps


class WatchChildrenAgain(bootsteps.StartStopStep):
    """Make Celery watch again for the death of a pool process that it has stopped watching by mistake.

    When two processes die at once, a stale event can make Celery 5.7 set a new process's `_sentinel_poll` to
    None. At its next reconnect Celery uses that None as a file descriptor, which ends the worker.
    """

    def start(self, parent: Any) -> None:
        # The pool's own list, which still has a child that died a moment ago. Other kinds of pool have none.
        for child in getattr(getattr(parent.pool, "_pool", None), "_pool", ()):
            if vars(child).get("_sentinel_poll", 0) is None:
                del vars(child)["_sentinel_poll"]

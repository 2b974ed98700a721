"""Two faults of Celery and kombu 5.7, each of which ends a worker that has lost Redis for a moment."""

from typing import Any

import billiard
from celery import Celery, bootsteps
from kombu.transport.redis import Transport


class _WatchChildrenAgain(bootsteps.StartStopStep):
    """When two children die at once, Celery may stop watching a successor, and then fail on that mark."""

    def start(self, parent: Any) -> None:
        for child in billiard.active_children():
            if vars(child).get("_sentinel_poll", 0) is None:
                del vars(child)["_sentinel_poll"]


def mend(app: Celery) -> None:
    app.steps["consumer"].add(_WatchChildrenAgain)
    # Kombu may use a channel that it has closed, which raises AttributeError. As a lost connection that is
    # tried again. As anything else it ends the worker, or fails a request that has committed.
    Transport.connection_errors += (AttributeError,)

"""The task on `fcc.acs`. It has its own worker, so that a slow ACS holds up no tick and no request.

Nor does a slow ACS hold up another: the task leaves a slow delivery to finish in a thread, and takes the next
message. The outbox tick then leases no more for that ACS than it can take.
"""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, partial
from typing import Any

from billiard.einfo import ExceptionInfo
from celery import signals

from fcc_models.definition import DEFAULT_ACS
from fcc_workers.acs import registry
from fcc_workers.acs.bridge import Delivery, deliver
from fcc_workers.celery import app
from fcc_workers.engine.commands import Command
from fcc_workers.tasks import sends, slow_deliveries
from fcc_workers.tasks.base import Tick

log = logging.getLogger(__name__)

# How long the task waits for a delivery. It does not wait for a retry, whose ACS may well hang again.
PATIENCE_SECONDS = 0.5
MOST_THREADS = 200  # Threads are started as needed. An ACS that hangs occupies a few.


@app.task(name="fcc.bridge", base=Tick, bind=True)
def bridge(
    task: Any, /, lease: str, commands: list[list[Any]], route: str = DEFAULT_ACS, retried: bool = False
) -> dict[str, int]:
    """Send leased commands by their route. Each is [row id, type, campaign], of which only the id is read."""

    def requeue(part: Sequence[Command]) -> None:
        sends.to_bridge(lease, route, [[command.row_id, command.type, command.campaign] for command in part])

    row_ids = [command[0] for command in commands]
    delivery = _threads(os.getpid()).submit(deliver, registry.send, lease, row_ids, requeue)
    if not wait([delivery], 0 if retried else PATIENCE_SECONDS).done:
        try:
            slow_deliveries.began(route, task.request.id)
        finally:
            delivery.add_done_callback(partial(_finish_late, task, task.request, route))
        return {}
    if delivery.result().more_due:
        sends.wake_outbox()
    return delivery.result().counts


def _finish_late(task: Any, request: Any, route: str, delivery: Future[Delivery]) -> None:
    """Show a slow delivery's outcome in the log and in Flower, as Celery would have for the task itself."""
    slow_deliveries.ended(route, request.id)
    sends.wake_outbox()
    task.push_request(**vars(request))
    try:
        task.on_success(delivery.result().counts, request.id, (), request.kwargs)
    except Exception as error:
        log.exception("A slow delivery to %s failed", route)
        signals.task_failure.send(sender=task, task_id=request.id, exception=error, einfo=ExceptionInfo())
    finally:
        task.pop_request()


@cache
def _threads(pid: int) -> ThreadPoolExecutor:
    """Each process has its own pool, because threads do not survive a fork."""
    return ThreadPoolExecutor(MOST_THREADS, "bridge")

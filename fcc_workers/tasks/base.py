"""The two kinds of task, and what Flower sees of each."""

import logging
import math
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, ClassVar

from celery import Task, signals
from celery.worker.request import Request

from fcc_workers.broker import flower

log = logging.getLogger(__name__)

if TYPE_CHECKING:
    AnyTask = Task[..., Any]
else:
    AnyTask = Task


class _SummarisedRequest(Request):
    """Keeps a task's whole arguments and answer, which hold subscriber ids, from Flower."""

    def info(self, safe: bool = False) -> Any:
        """Describe the task for `celery inspect`, which Flower's page of a worker calls."""
        return super().info(safe=True)

    def send_event(self, type: str, **fields: Any) -> None:
        if type != "task-succeeded":  # Celery's own quotes the whole answer. `show_success` replaces it.
            super().send_event(type, **fields)


class _TickRequest(_SummarisedRequest):
    """Drops ticks that have expired in their queue, but runs one of each name every few seconds.

    On an overloaded machine every tick expires. To drop them all would stop the system, not just slow it.
    """

    SECONDS_BETWEEN_LATE_TICKS = 5
    _last_late_run: ClassVar[dict[str, float]] = {}

    def maybe_expire(self) -> Any:
        now = time.monotonic()
        may_run_late = now - self._last_late_run.get(self.name, -math.inf) >= self.SECONDS_BETWEEN_LATE_TICKS
        if self.expires and self.expires < datetime.now(UTC) and may_run_late:
            log.warning("%s is running late: this machine is overloaded, or this worker was down", self.name)
            self._last_late_run[self.name], self.expires = now, None  # type: ignore[assignment]
        return super().maybe_expire()


class _Timed(AnyTask):
    """A task that tells Flower of its success itself, with a summary in place of its result."""

    Request = f"{__name__}:_SummarisedRequest"

    def before_start(self, task_id: str, args: object, kwargs: object) -> None:
        self.began = time.monotonic()

    def show_success(self, result: str) -> None:
        self.send_event("task-succeeded", result=result, runtime=time.monotonic() - self.began)


class Answering(_Timed):
    """Another service's request. It stays in Redis until it is answered, even if its worker is killed."""

    acks_late = True
    reject_on_worker_lost = True
    ignore_result = False

    def on_success(self, retval: dict[str, Any], task_id: str, args: object, kwargs: object) -> None:
        self.show_success(flower.answer(retval))


class Tick(_Timed):
    """A tick or a background task. A lost one is not sent again, as the next finds its work in PostgreSQL.

    It returns counts, and shows in Flower only if a count is not zero or it fails. Idle ticks would push
    everything else out of Flower's list within hours.
    """

    Request = f"{__name__}:_TickRequest"
    send_events = False

    def on_success(self, retval: dict[str, int], task_id: str, args: object, kwargs: object) -> None:
        if any(retval.values()):
            self.show_start()
            self.show_success(repr(retval))

    def show_start(self) -> None:
        shown = flower.arguments(self.request.kwargs or {})
        self.send_event("task-received", name=self.name, args="()", kwargs=shown)
        self.send_event("task-started")


@signals.task_failure.connect
def _show_failed_tick(sender: object, exception: BaseException, einfo: Any, **_: object) -> None:
    """Show a failed tick in Flower. A task's own `on_failure` is not called when its process was killed."""
    if isinstance(sender, Tick):
        sender.show_start()
        sender.send_event("task-failed", exception=repr(exception), traceback=einfo.traceback)

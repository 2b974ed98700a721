"""The two kinds of task, and what Flower sees of each."""

import time
from typing import TYPE_CHECKING, Any

from celery import Task, signals
from celery.worker.request import Request

if TYPE_CHECKING:
    AnyTask = Task[..., Any]
else:
    AnyTask = Task


class _Discreet(Request):
    @property
    def kwargsrepr(self) -> str:
        """Lists are only counted: definitions and reports hold subscribers' ids and targets' URLs."""
        shown = {k: f"{len(v)} items" if isinstance(v, list | dict) else v for k, v in self.kwargs.items()}
        return repr(shown)[:1000]


class Answering(AnyTask):
    """Another service's request. It stays in Redis until it is answered, whoever is killed."""

    acks_late = True
    reject_on_worker_lost = True
    ignore_result = False
    Request = f"{__name__}:_Discreet"


class Tick(AnyTask):
    """Our own work, which is not sent again if lost: the next tick finds it in PostgreSQL.

    It returns counts, and shows in Flower only if one is not zero or it fails. Idle ticks would push all else
    out of sight within hours.
    """

    send_events = False

    def before_start(self, task_id: str, args: object, kwargs: object) -> None:
        self.began = time.monotonic()

    def on_success(self, retval: dict[str, int], task_id: str, args: object, kwargs: object) -> None:
        if any(retval.values()):
            self.show("task-succeeded", result=repr(retval), runtime=time.monotonic() - self.began)

    def show(self, outcome: str, **fields: Any) -> None:
        self.send_event("task-received", name=self.name, args="()", kwargs=repr(self.request.kwargs)[:1000])
        self.send_event("task-started")
        self.send_event(outcome, **fields)


@signals.task_failure.connect
def _show_failure(sender: object, exception: BaseException, einfo: Any, **_: object) -> None:
    """From the signal, because a task's own on_failure is not called when its process was killed."""
    if isinstance(sender, Tick):
        sender.show("task-failed", exception=repr(exception), traceback=einfo.traceback)

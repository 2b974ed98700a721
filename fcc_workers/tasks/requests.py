"""The tasks that other programs send. A refusal is an answer too."""

from contextlib import nullcontext
from typing import Any

from celery.exceptions import Ignore, Reject

from fcc_models.actor import TASK_NAME, Actor, Role
from fcc_models.api.base import Response
from fcc_models.refusal import Refusal, parse
from fcc_workers import db
from fcc_workers.celery import app
from fcc_workers.services import campaigns, definitions, reports, status
from fcc_workers.services.service import Service
from fcc_workers.tasks import sends
from fcc_workers.tasks.base import Answering

# Only quick services are tasks: a heavy read in the queue would hold up a stop.
SERVICES: list[Service[Any, [], Any]] = [
    definitions.create,
    definitions.update,
    campaigns.activate,
    campaigns.pause,
    campaigns.stop,
    status.status,
    reports.report,
]


def _register(service: Service[Any, [], Response]) -> None:
    # A report keeps its place in its queue, ahead of the watchdog. It never waits for a campaign's lock.
    lock_policy = nullcontext if service.name == "report" else db.without_waiting_for_locks

    @app.task(name=f"fcc.{service.name}", base=Answering, bind=True, max_retries=None)
    def answer(task: Any, /, *positional: object, **keywords: object) -> dict[str, Any]:
        actor = Actor(TASK_NAME, Role.ADMIN, "task", task.request.id)  # Whoever can reach Redis is trusted.
        try:
            if positional:
                raise Refusal("positional_arguments", field="args")
            with lock_policy():
                response = service(actor, parse(service.request_type, keywords))
        except Refusal as refusal:
            return refusal.as_json()
        except db.Locked:
            # Sent again for later, so that other campaigns' requests can pass it. Raising Celery's Retry
            # would store a state where the sender looks for the answer.
            try:
                task.retry(countdown=0.1 * 2 ** min(task.request.retries, 5), throw=False)
            except Reject as unsent:  # Redis is down, and Celery would answer that the request failed.
                raise Reject("it could not be sent again", requeue=True) from unsent
            raise Ignore from None
        if response.may_have_commands:
            sends.wake_outbox()
        return response.as_json()


for service in SERVICES:
    _register(service)

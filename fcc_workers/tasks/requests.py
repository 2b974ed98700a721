"""The tasks for other services. A refusal is an answer, and a database outage is waited out."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection

from fcc_models.refusal import Answer, Model, Refusal, parse
from fcc_models.requests import Activate, Definitions, Named, Reports, Request
from fcc_workers import db
from fcc_workers.celery import app
from fcc_workers.engine import definitions, ingest, requests, status
from fcc_workers.tasks import runner
from fcc_workers.tasks.base import Answering

CAUSE = "task"


def answering(name: str, arguments: type[Model], work: Callable[[Connection, Model, str], Answer]) -> None:
    """Register a task. `work` gets a transaction, the checked arguments and the task's id."""

    @app.task(name=name, base=Answering, bind=True)
    def answer(task: Any, /, *positional: object, **keywords: object) -> Answer:
        try:
            if positional:
                raise Refusal("invalid", "args: give every argument by name, in kwargs")
            asked = parse(arguments, keywords)
            answer = db.patiently(lambda tx: work(tx, asked, task.request.id))
        except Refusal as refusal:
            return refusal.answer()
        if answer.get("command_published") or answer.get("updated"):
            runner.wake_outbox()
        return answer


answering("fcc.create", Definitions, lambda tx, asked, _: definitions.create(tx, asked.definitions, CAUSE))
answering(
    "fcc.update", Definitions, lambda tx, asked, id: definitions.update(tx, asked.definitions, CAUSE, id)
)
answering("fcc.activate", Activate, lambda tx, asked, id: requests.activate(tx, asked, CAUSE, id))
answering("fcc.pause", Request, lambda tx, asked, id: requests.pause(tx, asked, CAUSE, id))
answering("fcc.stop", Request, lambda tx, asked, id: requests.stop(tx, asked, CAUSE, id))
answering("fcc.status", Named, lambda tx, asked, _: status.status(tx, asked.campaign))
answering("fcc.report", Reports, lambda tx, asked, _: ingest.ingest(tx, asked.reports, "ACS report"))

"""The tasks for other services. A refusal is an answer, and a database outage is waited out."""

from typing import Any

from fcc_models.refusal import Answer, Refusal, parse
from fcc_workers import db
from fcc_workers.celery import app
from fcc_workers.engine.calls import CALLS, Call, may_have_commands
from fcc_workers.tasks import sends
from fcc_workers.tasks.base import Answering

CAUSE = "task"


def _register(name: str, call: Call[Any]) -> None:
    @app.task(name=f"fcc.{name}", base=Answering, bind=True)
    def answer(task: Any, /, *positional: object, **keywords: object) -> Answer:
        try:
            if positional:
                raise Refusal("invalid", "args: give every argument by name, in kwargs")
            asked = parse(call.arguments, keywords)
            answer = db.patiently(lambda tx: call.work(tx, asked, CAUSE, task.request.id))
        except Refusal as refusal:
            return refusal.answer()
        if may_have_commands(answer):
            sends.wake_outbox()
        return answer


for name, call in CALLS.items():
    _register(name, call)

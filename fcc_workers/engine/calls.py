"""What other services may ask. The tasks and the HTTP API are two fronts over this one table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

from sqlalchemy import Connection

from fcc_models.refusal import Answer, Model
from fcc_models.requests import Activate, Definitions, Named, Reports, Request
from fcc_workers.engine import definitions, ingest, requests, status


@dataclass(frozen=True)
class Call(Generic[Model]):
    """`work(tx, asked, front, task_id)` gets the checked arguments. Only a task has an id."""

    arguments: type[Model]
    work: Callable[[Connection, Model, str, str | None], Answer]


CALLS: dict[str, Call[Any]] = {
    "create": Call(Definitions, lambda tx, asked, front, _: definitions.create(tx, asked.definitions, front)),
    "update": Call(
        Definitions, lambda tx, asked, front, id: definitions.update(tx, asked.definitions, front, id)
    ),
    "activate": Call(Activate, requests.activate),
    "pause": Call(Request, requests.pause),
    "stop": Call(Request, requests.stop),
    "status": Call(Named, lambda tx, asked, *_: status.status(tx, asked.campaign)),
    "report": Call(
        Reports, lambda tx, asked, front, _: ingest.ingest(tx, asked.reports, f"ACS report, {front}")
    ),
}


def may_have_commands(answer: Answer) -> bool:
    """Whether it is worth waking the outbox tick."""
    return bool(answer.get("command_published") or answer.get("updated"))

"""Checks each message before Celery sees it, so that none can block a queue.

Celery trusts a message's shape. One that is wrong can end the worker before it is acknowledged, and so come
back after every restart. Each message is therefore rebuilt from its checked parts alone. One that cannot be
is replaced by a call of `fcc.refuse`, which answers its sender or keeps it as a dead letter.
"""

import gc
import json
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import uuid4

from celery import current_app
from kombu.utils import json as celery_json
from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError

from fcc_models.fields import Id
from fcc_models.notices import BadValue
from fcc_models.refusal import describe
from fcc_workers.broker import flower

MAX_DEPTH = 200  # Pickling a message for the pool fails at about 480 levels, and decoding it at 1,000.
MAX_KEPT_BYTES = 1_000_000
WORKFLOW = "fcc_workflow"  # A header that we add to a checked message: a copy of its body's third part.


def _iso_instant(text: str) -> str:
    with suppress(ValueError):
        if 1970 <= datetime.fromisoformat(text).year < 9999:  # Far enough from the ends to convert it.
            return text
    raise BadValue("not_an_instant")


InstantText = Annotated[str, AfterValidator(_iso_instant)]
TimeLimit = Annotated[float, Field(ge=0, le=366 * 86400)]


class Headers(BaseModel):
    """The headers that we pass on to Celery. It does not see the others."""

    task: Id
    id: Id
    root_id: Id | None = None
    parent_id: Id | None = None
    group: Id | None = None
    group_index: int | None = None
    retries: Annotated[int, Field(ge=0)] | None = None
    eta: InstantText | None = None
    expires: InstantText | None = None
    fcc_expires_by_redis: InstantText | None = None
    timelimit: tuple[TimeLimit | None, TimeLimit | None] | None = None
    ignore_result: bool | None = None


class Signature(BaseModel, extra="allow"):  # type: ignore[no-redef]  # mypy's plugin adds its own kwargs.
    """A task that the sender wants sent when this one ends."""

    task: Id
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    options: dict[str, Any] = {}
    subtask_type: Literal["chain", "chord", "group", "chunks", "xmap", "xstarmap"] | None = None


class Workflow(BaseModel):
    callbacks: list[Signature] | None = None
    errbacks: list[Signature] | None = None
    chain: list[Signature] | None = None
    chord: Signature | None = None


class Body(BaseModel, extra="forbid"):
    """Clients in other languages, such as celery-node, send null for a part that is empty."""

    args: list[Any] | None = None
    kwargs: dict[str, Any] | None = None
    workflow: Workflow | None = None


class _Unusable(Exception):
    """A Celery message cannot be used. The exception's text says why, and quotes nothing that was sent."""


def checked(raw: bytes, queue: str, channel: Any) -> dict[str, Any]:
    """Return a message that Celery can handle: the one in `raw`, or a call that refuses it."""
    sent: dict[str, Any] = {}
    try:
        envelope = json.loads(raw)
        sent |= envelope.get("headers") or {}
        message = channel.Message(envelope, channel=channel, accept={"application/json"})
        parts = message.decode()
        if isinstance(parts, dict):  # Celery's protocol 1 has the headers in the body.
            sent = {"group": parts.get("taskset")} | parts | sent
            parts = [parts.get("args"), parts.get("kwargs"), parts]
        headers, rebuilt = _validate(sent, parts)
        if rebuilt == message.decode() and message.content_encoding == "utf-8":  # Unchanged: reuse it.
            return _message(queue, headers, message.body.decode())
        return _message(queue, headers, celery_json.dumps(rebuilt))
    except _Unusable as error:
        reason = str(error)
    except ValidationError as error:
        reason = describe(error)
    except Exception as error:  # kombu's decoders can raise anything, and their messages may quote the body.
        reason = f"message: not a Celery message in JSON ({type(error).__name__})"
    return _refusal(raw, queue, sent, reason)


def _validate(sent: dict[str, Any], parts: object) -> tuple[dict[str, Any], list[Any]]:
    """Return the headers and the body's three parts, without what we do not know."""
    headers = Headers.model_validate(sent)
    if not _is_ours(headers.task):
        raise _Unusable("task: there is no task of that name")
    if not isinstance(parts, list) or len(parts) != 3:
        raise _Unusable("body: must be a list of args, kwargs and options")
    if _depth(parts) > MAX_DEPTH:
        raise _Unusable("body: nested too deeply")
    body = Body(args=parts[0], kwargs=parts[1], workflow=parts[2])
    workflow = body.workflow.model_dump(exclude_unset=True) if body.workflow else {}
    ours = {
        "argsrepr": flower.positional(body.args or []),
        "kwargsrepr": flower.arguments(body.kwargs or {}),
        WORKFLOW: workflow,
    }
    return headers.model_dump(exclude_none=True) | ours, [body.args or [], body.kwargs or {}, workflow]


def _is_ours(task: str) -> bool:
    return task in current_app.tasks and not task.startswith("celery.")


def _depth(value: list[Any]) -> int:
    """Count levels of nesting. `gc.get_referents` lists the containers' items far faster than a loop."""
    depth = 0
    level: list[Any] = [value]
    while level:
        depth += 1
        level = [item for item in gc.get_referents(*level) if type(item) in (dict, list)]
    return depth


def _refusal(raw: bytes, queue: str, sent: dict[str, Any], reason: str) -> dict[str, Any]:
    """Build the call of `fcc.refuse`. It has the message's id, under which the sender awaits an answer."""
    task_id = _usable_id(sent.get("id"))
    # An ACS may never read its answers, and its results must not vanish unseen.
    keep = task_id is None or queue == "fcc.reports"
    kept = {"queue": queue, "message": raw[:MAX_KEPT_BYTES].decode(errors="replace")} if keep else None
    headers = {"task": "fcc.refuse", "id": task_id or str(uuid4()), "argsrepr": "()", "kwargsrepr": reason}
    return _message(queue, headers, json.dumps([[], {"reason": reason, "keep": kept}, {}]))


def _usable_id(value: object) -> str | None:
    try:
        return TypeAdapter[str](Id).validate_python(value)
    except ValidationError:
        return None


def _message(queue: str, headers: dict[str, Any], body: str) -> dict[str, Any]:
    return {
        "body": body,
        "content-type": "application/json",
        "content-encoding": "utf-8",
        "headers": headers,
        # kombu acknowledges a message by its tag, and returns an unacknowledged one to its routing key.
        "properties": {"delivery_tag": str(uuid4()), "delivery_info": {"exchange": "", "routing_key": queue}},
    }

"""`POST /FCC/…`: a task's arguments as a JSON body, and its answer after the commit."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from fcc_models.refusal import Answer, Refusal, parse
from fcc_workers import db
from fcc_workers.engine.calls import CALLS, may_have_commands
from fcc_workers.web import body, openapi

CAUSE = "http"
STATUS = {"not_found": 404, "invalid": 422, "denied": 409, "conflict": 409, "stale": 409}

router = APIRouter(prefix="/FCC")


def call(request: Request, name: str, arguments: Any, cause: str) -> Answer:
    """Unlike a task, this does not wait out a database outage: the caller is told, and repeats."""
    asked = parse(CALLS[name].arguments, arguments)
    with db.transaction() as tx:
        answer = CALLS[name].work(tx, asked, cause, None)
    if may_have_commands(answer):
        request.app.state.wake_outbox()
    return answer


def respond(answer: Answer, status: int, headers: Mapping[str, str] | None = None) -> Response:
    # In ASCII, because a message may quote half a surrogate pair, which UTF-8 cannot hold.
    return Response(json.dumps(answer), status, headers, media_type="application/json")


def _route(name: str) -> None:
    @router.post(f"/{name}", **openapi.operation(name))
    def answer(request: Request, sent: Annotated[bytes, Depends(body.json_bytes)]) -> Response:
        try:
            answer = call(request, name, _loads(sent), CAUSE)
        except RecursionError:
            raise Refusal("invalid", "body: nested too deeply") from None
        if "command_published" in answer:
            answer = {**answer, "commandPublished": answer["command_published"]}
        return respond(answer, 200 if answer["ok"] else STATUS[answer["error"]])


def _loads(sent: bytes) -> object:
    try:
        arguments = json.loads(sent)
    except ValueError as error:
        raise Refusal("invalid", f"body: not JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise Refusal("invalid", "body: must be a JSON object")
    return arguments


for name in CALLS:
    _route(name)

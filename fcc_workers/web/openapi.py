"""The OpenAPI document. The routes check their bodies as the tasks do, so FastAPI has to be told of them."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from fcc_models.reports import Progress, Result
from fcc_workers.engine.calls import CALLS
from fcc_workers.web import answers
from fcc_workers.web.body import MAX_JSON_BYTES

_REF = "#/components/schemas/{model}"
_OPERATIONS = {
    "create": (answers.Created, "Store new campaigns, all or none"),
    "update": (answers.Updated, "Store new revisions, all or none"),
    "activate": (answers.Moved, "Follow the schedule, resume, or start now or at an instant"),
    "pause": (answers.Moved, "Stop measuring, and keep the pending start"),
    "stop": (answers.Moved, "Stop measuring, and forget the pending start"),
    "status": (answers.Status, "A campaign's state, failure and activations"),
    "report": (answers.Ingested, "Take an ACS's progress reports and results"),
}
REFUSALS = {
    401: "The bearer token is missing or wrong",
    404: "No campaign has that name",
    409: "`denied`, `conflict` or `stale`",
    413: f"The body is over {MAX_JSON_BYTES:,} bytes",
    422: "`invalid`: the message names the field",
    503: "PostgreSQL is unavailable: repeat the request, with the same `request_id`",
}


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": answers.Refused, "description": REFUSALS[status]} for status in statuses}


def operation(name: str) -> dict[str, Any]:
    """What FastAPI needs to describe the route of this call."""
    answer, summary = _OPERATIONS[name]
    content = {"application/json": {"schema": {"$ref": _REF.format(model=CALLS[name].arguments.__name__)}}}
    return {
        "operation_id": name,
        "summary": summary,
        "response_model": answer,
        "responses": refusals(*REFUSALS),
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
    }


def document(app: FastAPI) -> dict[str, Any]:
    made = get_openapi(title="fcc-workers", version=version("fcc-workers"), routes=app.routes)
    models: list[type[BaseModel]] = [Progress, Result, *(call.arguments for call in CALLS.values())]
    schemas = models_json_schema([(model, "validation") for model in models], ref_template=_REF)[1]["$defs"]
    for filled_in_by_the_profile in ("Cadence", "Rules"):
        del schemas[filled_in_by_the_profile]["required"]
    schemas["Reports"]["properties"]["reports"]["items"]["anyOf"] = [
        {"$ref": _REF.format(model="Progress")},
        {"$ref": _REF.format(model="Result")},
        {"description": "Anything else becomes a dead letter, and the rest of the list still counts."},
    ]
    made["components"]["schemas"] |= schemas
    made["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return made | {"security": [{"token": []}]}

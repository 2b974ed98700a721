"""The OpenAPI document, made from the table of routes and their services' models."""

from importlib.metadata import version
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue

from fcc_models.actor import Role
from fcc_models.api.health import Health
from fcc_models.machines.campaign import State
from fcc_models.refusal import Error
from fcc_models.reports import Progress, Result
from fcc_workers.web.body import MAX_JSON_BYTES, MAX_UPLOAD_BYTES
from fcc_workers.web.routes import EXPORT, ROUTES, Route
from fcc_workers.web.uploads import Upload

Json = dict[str, Any]
_REFUSALS = {
    "401": "The bearer token is missing or wrong",
    "403": "`forbidden`: the token's role may not do this",
    "404": "`not_found`",
    "409": "`denied`, `conflict` or `stale`",
    "413": f"The body is over {MAX_JSON_BYTES:,} bytes, or an upload over {MAX_UPLOAD_BYTES:,}",
    "422": "`invalid`: the message names the field",
    "503": "PostgreSQL is unavailable: repeat the request, with the same `request_id`",
}
_BINARY = {"type": "string", "format": "binary"}
_FROM_FILES = ("definition", "definitions", "based_on", "sample_where")  # Keys that no form field can hold.


class Refused(BaseModel):
    ok: Literal[False]
    error: Literal[Error, "unauthorized", "too_large"]
    message: str
    state: State | None = None


class _WithFiles(GenerateJsonSchema):
    def is_instance_schema(self, schema: object) -> JsonSchemaValue:
        """Describe a request's open file as an upload."""
        return dict(_BINARY)


def document() -> Json:
    wanted: list[tuple[Any, JsonSchemaMode]] = [(Refused, "serialization"), (Health, "serialization")]
    wanted += [(Progress, "validation"), (Result, "validation")]
    for route in ROUTES:
        wanted += [(route.service.request_type, "validation"), (_answer_type(route), "serialization")]
    found, definitions = TypeAdapter.json_schemas(
        [(model, mode, TypeAdapter(model)) for model, mode in wanted],
        ref_template="#/components/schemas/{model}",
        schema_generator=_WithFiles,
    )
    schemas, components = {model: schema for (model, _), schema in found.items()}, definitions["$defs"]
    for name, component in components.items():
        if name.removesuffix("-Input") in ("Cadence", "Rules"):
            del component["required"]  # The profile fills in what a definition leaves out.
        # Pydantic tells two models of one name apart by their modules, but gives them the same title.
        # A client's generator names its classes by title, and drops all that uses the second.
        if name.startswith("fcc_"):
            module, model = name.split("__")[-2:]
            component["title"] = module.title() + model
    components["Reports"]["properties"]["reports"]["items"]["anyOf"] = [
        schemas[Progress],
        schemas[Result],
        {"description": "Anything else becomes a dead letter, and the rest of the list still counts."},
    ]
    refusals = {status: _json(words, schemas[Refused]) for status, words in _REFUSALS.items()}
    paths = {
        f"/FCC/{r.name}": {r.method.lower(): _operation(r, schemas, components, refusals)} for r in ROUTES
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "fcc-workers", "version": version("fcc-workers")},
        "security": [{"token": []}],
        "paths": paths | _monitoring(schemas[Health], refusals),
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _answer_type(route: Route) -> Any:
    return bytes if route is EXPORT else route.answer_type or route.service.response_type


def _operation(route: Route, schemas: dict[Any, Json], components: Json, refusals: Json) -> Json:
    reference = schemas[route.service.request_type]
    request = components[reference["$ref"].rpartition("/")[2]]
    answer = _json("Stored as a job" if route.status == 202 else "Done", schemas[_answer_type(route)])
    if route is EXPORT:
        answer = {"description": "The three files", "content": {"application/zip": {"schema": _BINARY}}}
    operation = {
        "operationId": route.name.replace("-", "_"),
        "summary": route.service.summary.removesuffix("."),
        "description": f"For the roles {', '.join(role for role in Role if role in route.service.roles)}.",
        "responses": {str(route.status): answer, **refusals},
    }
    if route.method == "GET":
        return operation | {"parameters": [_parameter(route, request, key) for key in request["properties"]]}
    content: Json = {}
    if route.example is not None:
        content["application/json"] = {"schema": reference, "example": route.example}
    if route.upload:
        content["multipart/form-data"] = {"schema": _form(route.upload, request)}
    return operation | {"requestBody": {"required": bool(request["properties"]), "content": content}}


def _parameter(route: Route, request: Json, key: str) -> Json:
    example = route.example or {}
    return {
        "name": "campaign" if key == "campaigns" else key,  # It is repeated, to pool several.
        "in": "query",
        "required": key in request.get("required", ()),
        "schema": _without_null(request["properties"][key]),
        **({"example": example[key]} if key in example else {}),
    }


def _form(upload: Upload, request: Json) -> Json:
    fields = {
        key: _without_null(schema) for key, schema in request["properties"].items() if key not in _FROM_FILES
    }
    for name, holds in upload.files.items():
        schema = {"type": "array", "items": _BINARY} if name in upload.repeated else _BINARY
        fields[name] = {**schema, "description": holds}
    return {
        "type": "object",
        "properties": fields,
        "required": [n for n in upload.files if n not in upload.optional],
    }


def _without_null(schema: Json) -> Json:
    """Drop null from an optional value's schema. A query or a form leaves such a value out."""
    choices: list[Json] = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) != 1:
        return schema
    return {key: value for key, value in schema.items() if key not in ("anyOf", "default")} | choices[0]


def _monitoring(health: Json, refusals: Json) -> Json:
    healthz = {
        "operationId": "healthz",
        "summary": "Whether PostgreSQL and Redis answer, and every queue is served",
        "security": [],
        "responses": {"200": _json("All is well", health), "503": _json("With the reasons", health)},
    }
    text = {
        "description": "In Prometheus's text format",
        "content": {"text/plain": {"schema": {"type": "string"}}},
    }
    metrics = {"operationId": "metrics", "summary": "Every metric", "responses": {"200": text, **refusals}}
    return {"/healthz": {"get": healthz}, "/metrics": {"get": metrics}}


def _json(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}

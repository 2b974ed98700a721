"""Give FastAPI an endpoint for each route of routes.py. It binds the requests, and writes /openapi.json."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from anyio import from_thread
from fastapi import APIRouter, Body, Depends, Form, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import AliasChoices, AliasGenerator, BaseModel, ConfigDict, create_model

from fcc_models.actor import Role
from fcc_models.api.files import ExportResponse
from fcc_models.notices import Notice
from fcc_workers.web import body, errors
from fcc_workers.web.api_requests import ApiRoute, MultipartRoute, refuse_ignored_values
from fcc_workers.web.calls import call, json_response, zip_response
from fcc_workers.web.routes import ROUTES, Route
from fcc_workers.web.uploads import FROM_FILES, Upload

# This only puts the token into /openapi.json. access.py checks the token, before any route is chosen.
BEARER = Depends(HTTPBearer(scheme_name="token", auto_error=False))
_BYTES = {"schema": {"type": "string", "format": "binary"}}
# Some generated clients treat an answer as a file only if it may be application/octet-stream.
_ZIP = {
    "description": "The three files",
    "headers": {
        "Content-Location": {
            "description": "If they are a filing, its address, which ends with its id",
            "schema": {"type": "string", "examples": ["/FCC/export?filing=7"]},
        }
    },
    "content": {"application/zip": _BYTES, "application/octet-stream": _BYTES},
}

router = APIRouter(
    prefix="/FCC",
    dependencies=[BEARER],
    responses=errors.DOCUMENTED,
    route_class=ApiRoute,
    strict_content_type=False,
    form_limits={
        "max_files": body.MAX_FILES,
        "max_fields": body.MAX_FIELDS,
        "max_part_size": body.MAX_FIELD_BYTES,
    },
)


def _spellings(key: str) -> AliasChoices:
    """A query repeats `campaign` to give several, and a flag's dashes may stand for underscores."""
    return AliasChoices("campaign", key) if key == "campaigns" else AliasChoices(key, key.replace("_", "-"))


# A query or a form gives even its numbers as text.
_FROM_TEXT = ConfigDict(
    strict=False,
    extra="forbid",
    alias_generator=AliasGenerator(validation_alias=_spellings),
    loc_by_alias=False,
)


def _add(route: Route) -> None:
    """Add a route's endpoints: one for its query or JSON, and one for its upload."""
    model, zipped = route.service.request_type, route.service.response_type is ExportResponse
    shares_path = route.method == "GET" and any(each.name == route.name and each != route for each in ROUTES)
    add = partial(
        router.add_api_route,
        f"/{route.name}",
        methods=[route.method],
        status_code=route.status,
        operation_id=(f"get_{route.name}" if shares_path else route.name).replace("-", "_"),
        summary=route.service.summary.removesuffix("."),
        description=f"For the roles {', '.join(role for role in Role if role in route.service.roles)}.",
        response_model=None if zipped else route.answer_type or route.service.response_type,
        response_class=Response if zipped else JSONResponse,
        responses={200: _ZIP} if zipped else None,
    )
    if route.method == "GET":
        query = create_model(model.__name__, __base__=model, __config__=_FROM_TEXT)
        add(_endpoint(route, Annotated[query, Query()]))
        return
    also_multipart = None
    if route.upload:
        form = _form(route.upload, model)
        add(
            _endpoint(route, Annotated[form, Form(media_type="multipart/form-data")]),
            route_class_override=MultipartRoute if route.example is not None else ApiRoute,
            include_in_schema=route.example is None,
        )
        # OpenAPI has one operation for a path and a method, so the JSON endpoint describes the form too.
        content = {"multipart/form-data": {"schema": form.model_json_schema()}}
        also_multipart = {"requestBody": {"required": False, "content": content}}
    if route.example is not None:
        optional: dict[str, Any] = {} if model.model_fields else {"default_factory": model}
        described = Body(openapi_examples={"example": {"value": route.example}}, **optional)
        add(_endpoint(route, Annotated[model, described]), openapi_extra=also_multipart)


def _form(upload: type[Upload], model: type[BaseModel]) -> type[Upload]:
    """Make the model of a form: the upload's files, and beside them the request's other keys."""
    fields: dict[str, Any] = {
        key: (field.annotation, field)
        for key, field in model.model_fields.items()
        if key not in (*FROM_FILES, *upload.model_fields)
    }
    return create_model(f"{model.__name__}Form", __base__=upload, __config__=_FROM_TEXT, **fields)


def _endpoint(route: Route, bound: Any) -> Callable[..., Response]:
    def serve(request: Request, given: bound) -> Response:
        with route.service.reading_input(request.state.actor):
            from_thread.run(refuse_ignored_values, request, given)
        warnings: Sequence[Notice] = ()
        if isinstance(given, Upload):
            given, warnings = given.read()
        response = call(request, route.service, given)
        if isinstance(response, ExportResponse):
            return zip_response(response)
        if warnings:
            response.warning_details[:0] = warnings
        headers = {"Location": f"/FCC/job?id={response.id}"} if route.status == 202 else None
        return json_response(route.answer(response), route.status, headers)

    return serve


for route in ROUTES:
    _add(route)

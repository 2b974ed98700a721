"""Serve the routes of routes.py: read a request's query, JSON or upload, call its service, and answer."""

from collections.abc import Callable, Container
from functools import partial

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from fcc_models.refusal import Refusal
from fcc_workers.web import body, uploads
from fcc_workers.web.calls import call, json_response, text_arguments, zip_response
from fcc_workers.web.routes import EXPORT, ROUTES, Route
from fcc_workers.web.uploads import Read

router = APIRouter(prefix="/FCC")


async def _serve(route: Route, request: Request) -> Response:
    """Only the body is read here. Parsing it and calling the service may block, and so run in a thread."""

    async def answer(read: Callable[[], Read], *, from_text: bool) -> Response:
        return await run_in_threadpool(_answer, route, request, read, from_text)

    if route.method == "GET":
        return await answer(
            lambda: Read(text_arguments(route.service, request.query_params.multi_items())), from_text=True
        )
    if route.upload and uploads.is_multipart(request):
        await run_in_threadpool(route.service.authorize, request.state.actor)
        async with uploads.multipart_form(request) as form:
            return await answer(partial(_from_form, route, route.upload, form), from_text=True)
    return await answer(
        partial(_from_json, route, await body.read(request, body.MAX_JSON_BYTES)), from_text=False
    )


def _answer(route: Route, request: Request, read: Callable[[], Read], from_text: bool) -> Response:
    try:
        with route.service.reading_input(request.state.actor):
            arguments, warnings = read()
            if route.method == "POST":
                _refuse_arguments_in_query(route, request, arguments)
        response = call(request, route.service, arguments, from_text=from_text)
    except RecursionError:
        raise Refusal("invalid", "body: nested too deeply") from None
    if route is EXPORT:
        return zip_response(response)
    if warnings:
        response.warning_details[:0] = warnings
    headers = {"Location": f"/FCC/job?id={response.id}"} if route.status == 202 else None
    return json_response(route.answer(response), route.status, headers)


def _refuse_arguments_in_query(route: Route, request: Request, in_body: Container[str]) -> None:
    """A POST's query is not read, and ignoring `?dry_run=true` would store what was only to be tried."""
    for name in request.query_params:
        key = name.replace("-", "_")
        if key in route.service.request_type.model_fields and key not in in_body:
            raise Refusal("invalid", f"{key}: a POST takes this in its body, not in the query")


def _from_json(route: Route, sent: bytes) -> Read:
    if route.example is None:
        raise Refusal("invalid", "body: must be a multipart form with the files, as curl -F sends")
    return Read(body.json_object(sent) if sent or route.service.request_type.model_fields else {})


def _from_form(route: Route, upload: uploads.Upload, form: uploads.Form) -> Read:
    arguments, warnings = upload.arguments(form.files)
    return Read(text_arguments(route.service, form.fields) | arguments, warnings)


def _add(route: Route) -> None:
    @router.api_route(f"/{route.name}", methods=[route.method])
    async def serve(request: Request) -> Response:
        return await _serve(route, request)


for route in ROUTES:
    _add(route)

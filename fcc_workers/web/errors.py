"""Answer a request that failed: with a page for a browser, and with a refusal's JSON for a program."""

import logging
from collections.abc import Mapping
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from fcc_models.machines.campaign import State
from fcc_models.refusal import Error, Refusal, first_fault
from fcc_workers.settings import SettingError
from fcc_workers.web import body
from fcc_workers.web.calls import STATUS, json_response
from fcc_workers.web.pages.render import render
from fcc_workers.web.pages.resume import way_back

log = logging.getLogger(__name__)


class Refused(BaseModel):
    """The answer to a request that changed nothing."""

    ok: Literal[False]
    error: Literal[Error, "unauthorized", "too_large"]
    message: str
    code: str
    field: str | None
    values: dict[str, Any]
    state: State | None = None


_MEANINGS = {
    401: "The bearer token is missing or wrong",
    403: "`forbidden`: the token's role may not do this",
    404: "`not_found`",
    409: "`denied`, `conflict` or `stale`",
    413: f"The body is over {body.MAX_JSON_BYTES:,} bytes, or an upload over {body.MAX_UPLOAD_BYTES:,}",
    422: "`invalid`: `field` says where",
    503: "PostgreSQL or the disk is unavailable: repeat the request, with any `request_id` unchanged",
}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"model": Refused, "description": meaning} for status, meaning in _MEANINGS.items()
}
DOCUMENTED[400] = {
    "description": "The request is not valid HTTP, or its address and headers are over 64 kB",
    "content": {"text/plain": {}},
}


def is_from_a_browser(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/FCC/")


def refuse(
    request: Request, refusal: Refusal, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    """Answer with a refusal, by default under the status that belongs to its `error`."""
    status = status or STATUS[refusal.error]
    if refusal.error == "unavailable":
        log.warning("%s", refusal.message)
        headers = {"Retry-After": "5"}
    if is_from_a_browser(request):
        back = way_back(request, refusal.notice.code)
        return render(request, "error", refusal=refusal, status=status, back=back)
    return json_response(refusal.as_json(), status, headers)


def unbound(error: RequestValidationError) -> Refusal:
    """Say why FastAPI could not bind a request. Each of its errors begins with a place, such as `query`."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return Refusal("not_json", field="body", cause=error.__cause__)
    if first["loc"] == ("body",) and first["type"] in ("missing", "model_attributes_type"):
        return Refusal("not_a_json_object", field="body")
    return Refusal(first_fault([{**each, "loc": each["loc"][1:]} for each in error.errors()]))


def _disk_refused(error: OSError) -> Refusal:
    return Refusal("temporary_file", cause=error.strerror or error)


def _unreadable(request: Request, error: HTTPException) -> Refusal:
    """Say why a body could not be read at all."""
    if isinstance(error.__cause__, Refusal):
        return error.__cause__
    if isinstance(error.__cause__, OSError):
        return _disk_refused(error.__cause__)
    if isinstance(error.__cause__, RecursionError):
        return Refusal("body_too_deep", field="body")
    is_json = request.scope["path"].startswith("/FCC/") and not body.is_multipart(request)
    return Refusal("not_json" if is_json else "bad_form", field="body", cause=error.__cause__ or error.detail)


def _by_status(request: Request, error: HTTPException) -> Response:
    if isinstance(error, body.TooLarge):
        return refuse(request, Refusal("body_too_large", limit=error.limit))
    if error.status_code == 400:
        return refuse(request, _unreadable(request, error))
    if error.status_code == 405:
        allowed = (error.headers or {}).get("Allow", "GET")
        method = "GET" if "GET" in allowed else allowed  # HEAD goes without saying.
        return refuse(
            request, Refusal("wrong_method", takes=method, given=request.method), 405, error.headers
        )
    return refuse(request, Refusal("unknown_route"))


def handle(app: FastAPI) -> None:
    """Have the app answer our refusals and its own errors in the same form."""
    app.exception_handler(Refusal)(refuse)
    app.exception_handler(HTTPException)(_by_status)
    app.exception_handler(RequestValidationError)(lambda request, error: refuse(request, unbound(error)))
    app.exception_handler(OSError)(lambda request, error: refuse(request, _disk_refused(error)))
    app.exception_handler(SettingError)(
        lambda request, error: refuse(request, Refusal("bad_setting", cause=error))
    )
    app.exception_handler(ClientDisconnect)(lambda request, _: refuse(request, Refusal("client_left")))

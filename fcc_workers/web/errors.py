"""Answer a request that failed: with a page for a browser, and with a refusal's JSON for a program."""

import logging
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from fcc_models.refusal import Refusal
from fcc_workers.web.calls import STATUS, json_response
from fcc_workers.web.pages.render import render
from fcc_workers.web.pages.resume import way_back

log = logging.getLogger(__name__)
_ERRORS = {403: "unauthorized", 404: "not_found", 413: "too_large"}


def is_from_a_browser(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/FCC/")


def refuse(
    request: Request,
    status: int,
    error: str,
    message: str,
    headers: Mapping[str, str] | None = None,
    **more: object,
) -> Response:
    if is_from_a_browser(request):
        return render(request, "error", status, message=message, back=way_back(request, error))
    return json_response({"ok": False, "error": error, "message": message, **more}, status, headers)


def refused(request: Request, refusal: Refusal) -> Response:
    """Answer a service's refusal with the status that belongs to it."""
    if refusal.error == "unavailable":
        log.warning("%s", refusal.message)
    headers = {"Retry-After": "5"} if refusal.error == "unavailable" else None
    return refuse(request, STATUS[refusal.error], headers=headers, **refusal.as_json())


def handle(app: FastAPI) -> None:
    """Have the app answer our refusals and its own errors in the same form."""
    app.exception_handler(Refusal)(refused)

    @app.exception_handler(RequestValidationError)
    def bad_parameter(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refuse(request, 422, "invalid", f"{first['loc'][-1]}: {first['msg']}")

    @app.exception_handler(HTTPException)
    def by_status(request: Request, error: HTTPException) -> Response:
        status, message = error.status_code, error.detail
        if request.scope["path"].startswith("/FCC/"):
            if status == 404:
                message = "there is no such route: /openapi.json lists them"
            elif status == 405 and error.headers:
                method = error.headers["Allow"].removesuffix(", HEAD")  # Newer FastAPI adds it to GET.
                message = f"this route takes {method}, not {request.method}"
        return refuse(request, status, _ERRORS.get(status, "invalid"), message, error.headers)

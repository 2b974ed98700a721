"""Whatever is refused or unavailable: a page for a browser, and for a program the shape of a refusal."""

import logging
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy import exc
from starlette.exceptions import HTTPException

from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.web.api import STATUS, respond
from fcc_workers.web.pages.render import render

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
        return render(request, "error", status, message=message)
    return respond({"ok": False, "error": error, "message": message, **more}, status, headers)


def handle(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    def refused(request: Request, refusal: Refusal) -> Response:
        return refuse(request, STATUS[refusal.error], **refusal.answer())

    @app.exception_handler(RequestValidationError)
    def bad_parameter(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refuse(request, 422, "invalid", f"{first['loc'][-1]}: {first['msg']}")

    @app.exception_handler(HTTPException)
    def by_status(request: Request, error: HTTPException) -> Response:
        status = error.status_code
        return refuse(request, status, _ERRORS.get(status, "invalid"), error.detail, error.headers)

    @app.exception_handler(exc.DBAPIError)
    def database_failed(request: Request, error: exc.DBAPIError) -> Response:
        if not db.is_outage(error) and not isinstance(error, exc.OperationalError | exc.ProgrammingError):
            raise error  # Not a timeout or a missing migration either, so the fault is ours.
        return _unavailable(request, db.explain(error))

    @app.exception_handler(exc.TimeoutError)
    def no_connection(request: Request, _: exc.TimeoutError) -> Response:
        return _unavailable(request, "PostgreSQL is slow: all our connections to it are busy")


def _unavailable(request: Request, why: str) -> Response:
    log.warning("%s", why)
    return refuse(request, 503, "unavailable", why, {"Retry-After": "5"})

"""The routes, and what stands before them."""

from collections.abc import Callable

from fastapi import Depends, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.middleware.base import RequestResponseEndpoint
from starlette.middleware.sessions import SessionMiddleware

from fcc_workers.settings import settings
from fcc_workers.web import access, api, errors, monitoring, openapi
from fcc_workers.web.pages import campaign, overview, upkeep, verdict

_HEADERS = {
    # Inline styles are for the plots and the bars. No inline script runs, and no other site may frame us.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none';"
    " form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(wake_outbox: Callable[[], None]) -> FastAPI:
    """`wake_outbox` must return at once."""
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(docs_url=None, redoc_url=None)
    app.state.wake_outbox = wake_outbox
    app.include_router(api.router)
    app.include_router(monitoring.router)
    app.include_router(access.router)
    for pages in (overview, campaign, verdict, upkeep):
        app.include_router(pages.router, dependencies=[Depends(access.posted_here)], include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    errors.handle(app)
    document = openapi.document(app)
    app.openapi = lambda: document  # type: ignore[method-assign]

    # The last one added is the first to see a request.
    app.middleware("http")(access.guard)
    app.add_middleware(
        SessionMiddleware,
        secret_key=settings().require("api_token"),  # So a new token signs everyone out.
        session_cookie="fcc_session",
        max_age=access.SESSION_SECONDS,
    )
    app.middleware("http")(_add_headers)
    return app


async def _add_headers(request: Request, proceed: RequestResponseEndpoint) -> Response:
    response = await proceed(request)
    response.headers.update(_HEADERS)
    if request.scope["scheme"] == "https" and "set-cookie" in response.headers:
        response.headers["set-cookie"] += "; secure"
    return response

"""Put the web app together: its routes, the check of who is asking, and the headers of every answer."""

from collections.abc import Callable
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.middleware.base import RequestResponseEndpoint

from fcc_workers.web import access, api, boxes, errors, monitoring, pages, session
from fcc_workers.web.lock_waits import LockWaits
from fcc_workers.web.throttle import Throttle
from fcc_workers.web.turns import Turns

_HEADERS = {
    # Inline styles are for the plots and the bars. No inline script runs, and no other site may frame us.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none';"
    " form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def create_app(
    wake_outbox: Callable[[], None], show_request: Callable[..., None] = lambda *_: None
) -> FastAPI:
    """Build the app. It reaches Redis only through these two functions, which must return at once."""
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="fcc-workers", version=version("fcc-workers"), docs_url=None, redoc_url=None)
    app.state.wake_outbox, app.state.show_request = wake_outbox, show_request
    app.state.throttle, app.state.lock_waits = Throttle(), LockWaits()
    app.state.waiting_boxes = boxes.WaitingBoxes()
    app.include_router(api.router)
    app.include_router(boxes.router)
    app.include_router(monitoring.router)
    app.include_router(access.router)
    for router in pages.routers("router"):
        app.include_router(router, dependencies=[Depends(session.posted_here)], include_in_schema=False)
    for router in pages.routers("upload_router"):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    errors.handle(app)

    # The middleware added last is the first to see a request.
    app.middleware("http")(access.guard)
    app.middleware("http")(_add_headers)
    app.add_middleware(Turns)
    return app


async def _add_headers(request: Request, proceed: RequestResponseEndpoint) -> Response:
    response = await proceed(request)
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response

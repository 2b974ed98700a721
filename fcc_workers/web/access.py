"""Who may ask: programs with the bearer token, and people who have signed in with it.

One guard stands before every route, so a new route is closed until it is listed here as open.
"""

import secrets
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.middleware.base import RequestResponseEndpoint

from fcc_workers.settings import settings
from fcc_workers.web import body, errors
from fcc_workers.web.pages.render import render

SESSION_SECONDS = 14 * 86400
Form = Annotated[dict[str, str], Depends(body.form)]

router = APIRouter(include_in_schema=False)


async def guard(request: Request, proceed: RequestResponseEndpoint) -> Response:
    """Before any body is read. The cookie does not open the API, so no other site can post to that."""
    path = request.scope["path"]
    is_open = path in ("/healthz", "/sign-in") or path.startswith("/static/")
    signed_in = "csrf" in request.session and not path.startswith("/FCC/")
    if is_open or signed_in or _has_bearer_token(request):
        return await proceed(request)
    if errors.is_from_a_browser(request):
        wanted = f"{path}?{request.url.query}".removesuffix("?") if request.method == "GET" else "/"
        return RedirectResponse(f"/sign-in?{urlencode({'next': wanted})}", 303)
    wrong = "send the header Authorization: Bearer FCC_API_TOKEN"
    return errors.refuse(request, 401, "unauthorized", wrong, {"WWW-Authenticate": "Bearer"})


def posted_here(request: Request, form: Form) -> None:
    """SameSite still lets a neighbouring host or port post with the cookie, but it cannot read our forms."""
    if request.method != "POST" or _has_bearer_token(request):
        return
    if not _same(form.get("csrf", ""), request.session["csrf"]):
        raise HTTPException(403, "this form is from another site or an earlier sign-in: reload the page")


@router.get("/sign-in")
def sign_in_page(request: Request) -> Response:
    return render(request, "sign_in", wrong=False)


@router.post("/sign-in")
def sign_in(request: Request, form: Form, next: str = "/") -> Response:
    if not _is_token(form.get("token", "")):
        return render(request, "sign_in", 401, wrong=True)
    request.session["csrf"] = secrets.token_urlsafe()
    # RedirectResponse quotes the backslashes and tabs with which a path could pass for another host.
    return RedirectResponse(next if next.startswith("/") and not next.startswith("//") else "/", 303)


@router.post("/sign-out", dependencies=[Depends(posted_here)])
def sign_out(request: Request) -> Response:
    request.session.clear()
    return RedirectResponse("/sign-in", 303)


def _has_bearer_token(request: Request) -> bool:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and _is_token(token)


def _is_token(given: str) -> bool:
    return _same(given.strip(), settings().require("api_token"))


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())

"""Find out who is asking: a program with a bearer token, or a person who has signed in.

One guard stands before every route, so a new route is closed to strangers until it is listed here as open.
What each role may do is for the services to say.
"""

from functools import partial
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.middleware.base import RequestResponseEndpoint

from fcc_models.actor import Actor
from fcc_models.refusal import Refusal
from fcc_workers.services import authentication
from fcc_workers.web import body, errors, session
from fcc_workers.web.pages.render import render
from fcc_workers.web.pages.resume import way_back

Form = Annotated[dict[str, str], Depends(body.form)]

router = APIRouter(include_in_schema=False)


async def guard(request: Request, proceed: RequestResponseEndpoint) -> Response:
    """Turn a stranger away before any body is read. Routes find the caller in `request.state.actor`."""
    path = request.scope["path"]
    request.state.actor = None
    # A box's token is checked by the one route that takes it.
    if path in ("/healthz", "/sign-in") or path.startswith(("/static/", "/box/")):
        return await proceed(request)
    try:
        request.state.actor = await run_in_threadpool(_identify, request)
    except Refusal as refusal:
        return errors.refuse(request, refusal)
    if request.state.actor:
        return await proceed(request)
    if errors.is_from_a_browser(request):
        wanted = way_back(request, "unauthorized").address
        return RedirectResponse(f"/sign-in?{urlencode({'next': wanted})}", 303)
    return errors.refuse(request, Refusal("no_token"), headers={"WWW-Authenticate": "Bearer"})


def posted_here(request: Request, form: Form) -> None:
    """Refuse a form that lacks its session's secret.

    SameSite still lets a neighbouring host or port post with the cookie, but it cannot read our forms.
    """
    by_cookie = request.method == "POST" and not bearer_token(request)
    if by_cookie and not session.is_form_secret(request, form.get("csrf", "")):
        raise Refusal("foreign_form")


@router.get("/sign-in")
def sign_in_page(request: Request) -> Response:
    return render(request, "sign_in", wrong=None, name="")


@router.post("/sign-in")
async def sign_in(request: Request, form: Form, next: str = "/") -> Response:
    name = form.get("name", "").strip()
    if name:
        address = request.client.host if request.client else ""
        attempt = partial(authentication.sign_in_with_password, name, form.get("password", ""))
        cookie = await request.app.state.throttle.attempt(address, name, attempt)
    else:
        # Slowing this would protect nothing, as a token can also be tried in a header.
        cookie = await run_in_threadpool(authentication.sign_in_with_token, form.get("token", "").strip())
    if not cookie:
        return render(request, "sign_in", 401, wrong="password" if name else "token", name=name)
    # RedirectResponse quotes the backslashes and tabs with which a path could pass for another host.
    response = RedirectResponse(next if next.startswith("/") and not next.startswith("//") else "/", 303)
    session.start(request, response, cookie)
    return response


@router.post("/sign-out", dependencies=[Depends(posted_here)])
def sign_out(request: Request) -> Response:
    authentication.sign_out(request.state.actor, session.cookie_of(request))
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(session.COOKIE)
    return response


def _identify(request: Request) -> Actor | None:
    """Find the caller by token or cookie. No cookie opens the API, whose requests carry no form's secret."""
    is_api = request.scope["path"].startswith("/FCC/")
    if token := bearer_token(request):
        return authentication.token_holder(token, "http" if is_api else "pages")
    if not is_api and (cookie := session.cookie_of(request)):
        return authentication.session_holder(cookie)
    return None


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None

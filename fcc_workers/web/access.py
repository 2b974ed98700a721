"""Find out who is asking: a program with a bearer token, or a person who has signed in.

One guard stands before every route, so a new route is closed to strangers until it is listed here as open.
What each role may do is for the services to say.
"""

from functools import partial
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.middleware.base import RequestResponseEndpoint

from fcc_models.actor import Actor
from fcc_models.refusal import Refusal
from fcc_workers.services import authentication
from fcc_workers.web import errors, session
from fcc_workers.web.body import Form
from fcc_workers.web.pages.render import render
from fcc_workers.web.pages.resume import way_back

router = APIRouter(include_in_schema=False)


async def guard(request: Request, proceed: RequestResponseEndpoint) -> Response:
    """Turn a stranger away before any body is read. Routes find the caller in `request.state.actor`."""
    path = request.scope["path"]
    request.state.actor, request.state.by_token = None, False
    # A box's token is checked by the one route that takes it.
    if path in ("/healthz", "/sign-in") or path.startswith(("/static/", "/box/")):
        return await proceed(request)
    if path == "/sign-out" and session.cookie_of(request):  # It has to work while the database is down.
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


@router.get("/sign-in")
def sign_in_page(request: Request, unrecorded: bool = False) -> Response:
    return render(request, "sign_in", wrong="sign-out" if unrecorded else None, name="")


@router.post("/sign-in")
async def sign_in(request: Request, form: Form, next: str = "/") -> Response:
    name = form.get("name", "")
    if name:
        address = request.client.host if request.client else ""
        attempt = partial(authentication.sign_in_with_password, name, form.get("password", ""))
        try:
            cookie = await request.app.state.throttle.attempt(address, name, attempt)
        except TimeoutError:
            return render(request, "sign_in", status=429, wrong="crowd", name=name)
    else:
        # Slowing this would protect nothing, as a token can also be tried in a header.
        cookie = await run_in_threadpool(authentication.sign_in_with_token, form.get("token", ""))
    if not cookie:
        return render(request, "sign_in", status=401, wrong="password" if name else "token", name=name)
    # RedirectResponse quotes the backslashes and tabs with which a path could pass for another host.
    response = RedirectResponse(next if next.startswith("/") and not next.startswith("//") else "/", 303)
    session.start(request, response, cookie)
    return response


@router.post("/sign-out", dependencies=[Depends(session.posted_here)])
def sign_out(request: Request) -> Response:
    """Take the cookie from the browser, even if the database cannot be told that its session is over."""
    try:
        authentication.sign_out(session.cookie_of(request))
        response = RedirectResponse("/sign-in", 303)
    except Refusal:
        response = RedirectResponse("/sign-in?unrecorded=true", 303)
    session.end(request, response)
    return response


def _identify(request: Request) -> Actor | None:
    """Find the caller by cookie, or else by token. A proxy may add a token of its own to a person's requests.

    No cookie opens the API, whose requests carry no form's secret.
    """
    is_api, cookie = request.scope["path"].startswith("/FCC/"), session.cookie_of(request)
    if cookie and not is_api and (person := authentication.session_holder(cookie)):
        return person
    if not (token := bearer_token(request)):
        return None
    request.state.by_token = True
    return authentication.token_holder(token, "http" if is_api else "pages")


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None

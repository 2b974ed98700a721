"""What happens to a request of the HTTP API before FastAPI binds it, and when FastAPI cannot."""

from collections.abc import Callable, Coroutine
from typing import Any, get_origin

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict, MutableHeaders
from starlette.routing import Match
from starlette.types import Scope

from fcc_models.refusal import Refusal
from fcc_workers.web import body, errors
from fcc_workers.web.calls import show_in_flower
from fcc_workers.web.routes import ROUTES, Route

_ROUTES: dict[tuple[str, str], Route] = {(route.method, f"/FCC/{route.name}"): route for route in ROUTES}


class ApiRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        method = "GET" if self.methods == {"GET"} else "POST"
        bind_and_serve, route = super().get_route_handler(), _ROUTES[method, self.path]

        async def handle(request: Request) -> Response:
            actor, limit = request.state.actor, body.MAX_JSON_BYTES
            if route.example is None or (route.upload and body.is_multipart(request)):
                await run_in_threadpool(route.service.authorize, actor)  # Before a large upload is taken.
                if not body.is_multipart(request):
                    raise Refusal("not_multipart", field="body")
                limit = body.MAX_UPLOAD_BYTES
            else:
                # Without a type, the body is read as JSON. `curl -d` states another.
                del MutableHeaders(scope=request.scope)["content-type"]
            try:
                return await bind_and_serve(body.limited(request, limit))
            except RequestValidationError as error:
                await run_in_threadpool(route.service.authorize, actor)  # A wrong role is told so first.
                refusal = errors.unbound(error)
                sent = error.body if isinstance(error.body, dict) else {}
                show_in_flower(request, route.service, sent, refusal.as_json(), seconds=0)
                raise refusal from None

        return handle


class MultipartRoute(ApiRoute):
    """Takes the multipart forms that are sent to a path, and leaves its JSON to the next route."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if scope["type"] == "http" and body.is_multipart(Request(scope)):
            return super().matches(scope)
        return Match.NONE, {}


async def refuse_ignored_values(request: Request, given: BaseModel) -> None:
    """Refuse what FastAPI would pass over in silence: a key given twice, or in the query of a POST."""
    fields = type(given).model_fields
    sent: ImmutableMultiDict[str, Any] = request.query_params
    if request.method == "POST":
        # Ignoring `?dry_run=true` would store what was only to be tried.
        in_query = {name.replace("-", "_") for name in request.query_params}
        if misplaced := in_query & fields.keys() - given.model_fields_set:
            raise Refusal("in_the_query", field=min(misplaced))
        sent = await request.form()
    for name in sent:
        field = fields.get(name.replace("-", "_"))
        if field and get_origin(field.annotation) is not list and len(set(sent.getlist(name))) > 1:
            raise Refusal("given_twice", field=name)

"""The routes for load balancers and Prometheus."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from fcc_models.api.base import NoArguments
from fcc_models.api.health import Health
from fcc_workers.services import health
from fcc_workers.web import api, errors
from fcc_workers.web.calls import json_response

router = APIRouter(generate_unique_id_function=lambda route: route.name)


@router.get("/healthz", response_model=Health, responses={503: {"model": Health}})
@router.head("/healthz", include_in_schema=False)  # Many uptime monitors send HEAD.
def healthz() -> Response:
    """Whether PostgreSQL and Redis answer, and every queue is served."""
    found = health.healthz()
    return json_response(found.as_json(), 200 if found.ok else 503)


@router.get(
    "/metrics", response_class=PlainTextResponse, dependencies=[api.BEARER], responses=errors.DOCUMENTED
)
def metrics(request: Request) -> Response:
    """Every metric, in Prometheus's text format."""
    return Response(health.metrics(request.state.actor, NoArguments()), media_type=CONTENT_TYPE_PLAIN_0_0_4)

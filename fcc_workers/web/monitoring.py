"""The routes for load balancers and Prometheus."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from fcc_models.api.base import NoArguments
from fcc_workers.services import health
from fcc_workers.web.calls import json_response

router = APIRouter()


@router.api_route("/healthz", methods=["GET", "HEAD"])  # Many uptime monitors send HEAD.
def healthz() -> Response:
    found = health.healthz()
    return json_response(found.as_json(), 200 if found.ok else 503)


@router.get("/metrics")
def exposition(request: Request) -> Response:
    return Response(health.metrics(request.state.actor, NoArguments()), media_type=CONTENT_TYPE_PLAIN_0_0_4)

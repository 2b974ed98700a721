"""For load balancers and Prometheus."""

from fastapi import APIRouter, Response

from fcc_workers import db
from fcc_workers.health import liveness, metrics
from fcc_workers.web import answers, openapi
from fcc_workers.web.api import respond

router = APIRouter()


@router.get(
    "/healthz",
    operation_id="healthz",
    summary="Whether PostgreSQL and Redis answer, and every tick commits",
    response_model=answers.Health,
    responses={503: {"model": answers.Health, "description": "With the reasons"}},
    openapi_extra={"security": []},
)
def healthz() -> Response:
    reasons = liveness.reasons()
    return respond({"ok": not reasons, "reasons": reasons}, 503 if reasons else 200)


@router.get(
    "/metrics",
    operation_id="metrics",
    summary="For Prometheus",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}, **openapi.refusals(401, 503)},
)
def exposition() -> Response:
    with db.transaction() as tx:
        return Response(metrics.exposition(tx), media_type=metrics.CONTENT_TYPE)

"""Check a campaign's routers before its week, with a preflight and a practice run."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from fcc_models.api.base import named
from fcc_workers.services import definitions, jobs
from fcc_workers.web.body import Form
from fcc_workers.web.calls import call
from fcc_workers.web.pages.render import render, url
from fcc_workers.web.views.readiness import readiness

router = APIRouter(prefix="/campaign")


@router.get("/readiness")
def show_readiness(request: Request, name: str) -> Response:
    return render(request, "readiness", **dict(readiness(request.state.actor, named(name))))


@router.post("/preflight")
def start_preflight(request: Request, name: str) -> Response:
    """Start no second preflight while one is under way, as a double click otherwise would."""
    jobs.queue_preflight.authorize(request.state.actor)
    latest = readiness(request.state.actor, named(name)).preflight
    if not (latest and latest.running):
        call(request, jobs.queue_preflight, {"campaign": name})
    return RedirectResponse(url("/campaign/readiness", name=name), 303)


@router.post("/practice")
def start_practice(request: Request, name: str, form: Form) -> Response:
    definitions.practice.authorize(request.state.actor)
    latest = readiness(request.state.actor, named(name)).practice
    if not (latest and latest.running):
        alone = [form["location"]] if form.get("location") else None
        minutes = form.get("minutes", "15")
        call(request, definitions.practice, {"campaign": name, "minutes": minutes, "locations": alone})
    return RedirectResponse(url("/campaign/readiness", name=name) + "#practice", 303)

"""One campaign, and the buttons that steer it.

The campaign's name is in the query, because a campaign may be named `..`, which no path can hold.
"""

from typing import Any

from fastapi import APIRouter, Request, Response

from fcc_models.api.base import named
from fcc_models.api.campaigns import Moved
from fcc_models.machines.campaign import State
from fcc_models.refusal import RememberedRefusal
from fcc_models.words import in_words
from fcc_workers.services import campaigns, status
from fcc_workers.services.service import Service
from fcc_workers.web.body import Form
from fcc_workers.web.calls import call
from fcc_workers.web.pages.render import render, tell, url, words
from fcc_workers.web.views import dashboard

# For each button: its service, what is said once it is done, and the state that it leads to.
_VERBS: dict[str, tuple[Service[Any, [], Moved], str, State]] = {
    "activate": (campaigns.activate, "Activated.", State.RUNNING),
    "pause": (campaigns.pause, "Paused.", State.PAUSED),
    "stop": (campaigns.stop, "Stopped.", State.NOT_ACTIVE),
}

router = APIRouter(prefix="/campaign")


@router.get("")
def campaign(request: Request, name: str) -> Response:
    details = dashboard.campaign_details(request.state.actor, named(name))
    return render(request, "campaign", **vars(details), latest=dashboard.LATEST)


@router.get("/stop")
def ask_before_stopping(request: Request, name: str) -> Response:
    campaigns.stop.authorize(request.state.actor)
    return render(request, "stop", summary=status.summary(request.state.actor, named(name)))


@router.post("/activate")
@router.post("/pause")
@router.post("/stop")
def steer(request: Request, name: str, form: Form) -> Response:
    service, done, leads_to = _VERBS[request.url.path.rpartition("/")[2]]
    back = url("/campaign", name=name)
    try:
        call(request, service, {"campaign": name, "reason": form.get("reason") or None})
    except RememberedRefusal as refusal:  # The campaign itself refused, so it has a page to say so on.
        if refusal.state != leads_to:  # Otherwise a second click, or a colleague, got there first.
            return tell(request, back, f"Refused: {words(refusal)}.", ok=False)
        return tell(request, back, f"It is {in_words(refusal.state).lower()} already.")
    return tell(request, back, "Resumed." if "resume" in request.query_params else done)

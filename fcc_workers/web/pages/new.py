"""From a workbook, or from an earlier campaign, to new campaigns: the sample, the details, then a review."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from fcc_models.api.base import named
from fcc_models.refusal import Refusal
from fcc_workers.services import campaigns, definitions, status
from fcc_workers.web.calls import call
from fcc_workers.web.pages.form import Posted, ask, posted_for, under
from fcc_workers.web.pages.render import render, url
from fcc_workers.web.views import drafts, proposals
from fcc_workers.web.views.drafts import Draft
from fcc_workers.web.views.proposals import Proposal

router, upload_router = APIRouter(), APIRouter()


@router.get("/new")
def start(request: Request, copy_of: Annotated[str, Query(alias="copy")] = "") -> Response:
    drafts.draft.authorize(request.state.actor)
    if not copy_of:
        return render(request, "new_sample", proposal=None)
    proposal = proposals.from_campaign(request.state.actor, named(copy_of))
    return render(request, "new_details", proposal=proposal)


@upload_router.post("/new")
def proceed(request: Request, form: Annotated[Posted, Depends(posted_for(definitions.create))]) -> Response:
    if form.action == "choose":
        return render(request, "new_sample", form.typed, proposal=None)
    if not form.proposal:
        return _read_sample(request, form)
    if form.action not in ("review", "create", "activate"):
        return render(request, "new_details", form.typed, proposal=form.proposal)
    try:
        draft = _draft(request, form.proposal, form.typed)
        if form.action == "review":
            return render(request, "new_review", form.typed, proposal=form.proposal, draft=draft)
        given = [each.definition for each in draft.campaigns]
        call(request, definitions.create, {"definitions": given})
    except Refusal as refusal:
        return render(request, "new_details", form.typed, refusal, proposal=form.proposal)
    if form.action == "activate":
        for each in given:
            _activate(request, each.name)
    return RedirectResponse(url("/new/created", name=[each.name for each in given]), 303)


@router.get("/new/created")
def created(request: Request, name: Annotated[list[str], Query(max_length=proposals.MAX_GROUPS)]) -> Response:
    summaries = [status.summary(request.state.actor, named(each)) for each in name]
    return render(request, "new_created", summaries=summaries)


def _read_sample(request: Request, form: Posted) -> Response:
    try:
        proposal = ask(request, proposals.from_sample, form.files)
    except Refusal as refusal:
        return render(request, "new_sample", form.typed, refusal, proposal=None)
    return render(request, "new_sample" if proposal.faults else "new_details", form.typed, proposal=proposal)


def _activate(request: Request, name: str) -> None:
    """Let a denial pass, such as that of a second click. The next page shows each campaign's state."""
    try:
        call(request, campaigns.activate, {"campaign": name})
    except Refusal as refusal:
        if refusal.error != "denied":
            raise


def _draft(request: Request, proposal: Proposal, typed: dict[str, str]) -> Draft:
    chosen = {
        group.key: under(typed, f"campaigns.{group.key}.") | {"locations": group.locations}
        for group in proposal.groups
        if f"skip.{group.key}" not in typed
    }
    shared = {"targets": under(typed, "targets."), "is_copy": bool(proposal.copy_of)}
    return ask(request, drafts.draft, under(typed) | shared | {"campaigns": chosen})

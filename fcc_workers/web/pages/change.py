"""Change a campaign: fill in one kind of change, review its differences, then confirm it."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response

from fcc_models.api.base import named
from fcc_models.api.definitions import Difference, Updated
from fcc_models.notices import notice
from fcc_models.refusal import Refusal
from fcc_workers.services import definitions
from fcc_workers.services.service import Service
from fcc_workers.web.calls import call
from fcc_workers.web.pages.form import Posted, ask, posted_for, under
from fcc_workers.web.pages.render import as_typed, render, tell, tell_refusal, url, words
from fcc_workers.web.views import edits, proposals
from fcc_workers.web.views.proposals import DraftGroup, Proposal

What = Literal["router", "subscriber", "sample", "tier", "week", "retire"]

_EDITS: dict[What, Service[Any, [], Any]] = {
    "router": edits.swap_router,
    "subscriber": edits.replace_subscriber,
    "sample": edits.new_sample,
    "tier": edits.correct_tier,
    "week": edits.move_week,
}

router, upload_router = APIRouter(prefix="/campaign"), APIRouter(prefix="/campaign")


@router.get("/change")
def start(request: Request, name: str, what: What | None = None, location: str = "") -> Response:
    now = ask(request, edits.editable, {"campaign": named(name).campaign})
    what = what or ("retire" if now.retired else "router" if "targets" in now.definition else "tier")
    return render(request, "change", {"location": location}, now=now, what=what, proposal=None, updated=None)


@upload_router.post("/change")
def proceed(
    request: Request,
    form: Annotated[Posted, Depends(posted_for(definitions.update))],
    name: str,
    what: What = "router",
) -> Response:
    proposal, refusal, updated = form.proposal, None, None
    try:
        if form.files:
            proposal = None  # If the new file is refused, the one before it must not stand in for it.
            proposal = ask(request, proposals.from_sample, form.files | {"campaign": name})
        # A new file with bad rows, or with several groups to choose from, goes back to the form.
        needs_a_look = form.files and proposal and len(proposal.groups) != 1
        if not needs_a_look:
            updated = _update(request, name, what, form, proposal)
    except Refusal as refused:
        refusal = refused
    now = ask(request, edits.editable, {"campaign": name, "revision": form.typed.get("based_on")})
    # After the browser's Back button, a change that was confirmed is sent again, and changes nothing.
    if updated and not updated.changes and (now.changed_since or not updated.dry_run):
        return tell(request, url("/campaign", name=name), "That change is stored already.")
    if updated and updated.changes and not updated.dry_run:
        change = updated.changes[0]
        stored = f"Stored as revision {change.revision}. {words(change.applies_details)}"
        return tell(request, url("/campaign", name=name), stored)
    template = "change_review" if updated and updated.changes and form.action == "review" else "change"
    typed = form.typed if template == "change_review" else _own_input(form.typed, now.changed_since)
    return render(request, template, typed, refusal, now=now, what=what, proposal=proposal, updated=updated)


@router.post("/retire")
@router.post("/unretire")
def retire(request: Request, name: str) -> Response:
    undo = request.url.path.endswith("/unretire")
    try:
        call(request, definitions.unretire if undo else definitions.retire, {"campaign": name})
    except Refusal as refusal:
        return tell_refusal(request, url("/campaign/change", name=name, what="retire"), refusal)
    return tell(request, url("/campaign", name=name), "Brought back." if undo else "Retired.")


def _update(request: Request, name: str, what: What, form: Posted, proposal: Proposal | None) -> Updated:
    """Make the edit, and update the campaign with it: for real only if it was confirmed."""
    if what not in _EDITS:
        raise Refusal("not_an_update", field="what", what=what)
    fields: dict[str, Any] = under(form.typed) | {"campaign": name}
    options = {key: fields.pop(key, None) for key in ("correct", "reason")}
    chosen = _chosen_groups(proposal, form.typed)
    if what == "subscriber":
        fields["new"] = under(form.typed, "new.")
    elif what == "week":
        fields["targets"] = under(form.typed, "targets.")
    elif what == "sample":
        fields["locations"] = [location for group in chosen for location in group.locations]
    edited = ask(request, _EDITS[what], fields)
    arguments = {"definitions": [edited], "based_on": {name: fields["based_on"]}, **options}
    arguments["dry_run"] = form.action != "confirm"
    updated = call(request, definitions.update, arguments)
    other_groups = [
        notice("rows_of_another_group", group=group.label)
        for group in chosen
        if not group.agrees_with(edited)
    ]
    return updated.model_copy(update={"warning_details": [*other_groups, *updated.warning_details]})


def _chosen_groups(proposal: Proposal | None, typed: dict[str, str]) -> list[DraftGroup]:
    groups = proposal.groups if proposal else []
    return [group for group in groups if len(groups) == 1 or f"groups.{group.key}" in typed]


def _own_input(typed: dict[str, str], theirs: list[Difference]) -> dict[str, str]:
    """Drop the fields that only somebody else has changed, or sending the form would undo their change."""
    before = {each.key: as_typed(each.before) for each in theirs if not each.location_id}
    return {name: value for name, value in typed.items() if value != before.get(name)}

"""Users, tokens and the audit trail."""

from typing import Any

from fastapi import APIRouter, Request, Response

from fcc_models.api.access import MAX_PASSWORD, MIN_PASSWORD, AuditQuery, IssuedToken
from fcc_models.api.base import Paged
from fcc_models.refusal import Refusal, parse
from fcc_workers.services import accounts
from fcc_workers.services.paging import every_item
from fcc_workers.services.service import Service
from fcc_workers.web.body import Form
from fcc_workers.web.calls import call
from fcc_workers.web.pages.form import filled_in
from fcc_workers.web.pages.render import render, tell

ENTRIES_PER_PAGE = 50

_LISTS = {"users": accounts.list_users, "tokens": accounts.list_tokens}
# For each form's action: its service, and what is said once it is done.
_CHANGES: dict[str, tuple[Service[Any, [], Any], str]] = {
    "/users": (accounts.add_user, "Added the user {}."),
    "/users/password": (accounts.set_password, "Changed the password of {}, and ended their sessions."),
    "/users/remove": (accounts.remove_user, "Removed the user {}."),
    "/tokens": (accounts.add_token, ""),
    "/tokens/revoke": (accounts.revoke_token, "Revoked the token {}."),
}

router = APIRouter()


@router.get("/users")
@router.get("/tokens")
def list_accounts(request: Request) -> Response:
    return _list(request)


@router.post("/users")
@router.post("/users/password")
@router.post("/users/remove")
@router.post("/tokens")
@router.post("/tokens/revoke")
def change(request: Request, form: Form) -> Response:
    service, done = _CHANGES[request.scope["path"]]
    fields: dict[str, object] = {key: form[key] for key in form.keys() - {"csrf", "study_areas"}}
    if areas := form.get("study_areas"):
        fields["study_areas"] = [area.strip() for area in areas.split(",")]
    try:
        answer = call(request, service, fields)
    except Refusal as refusal:
        if refusal.error in ("forbidden", "unavailable"):
            raise
        # Only the form that adds an account has a role, and only that form is filled in again.
        typed = filled_in(form, "name", "role", "study_areas") if "role" in form else None
        return _list(request, typed, refusal)
    if isinstance(answer, IssuedToken):  # It is shown in this answer alone, and passes through no cookie.
        return _list(request, issued=(form["name"], answer.token))
    return tell(request, f"/{_kind(request)}", done.format(form["name"]))


@router.get("/audit")
def audit(request: Request, campaign: str = "", cursor: str | None = None) -> Response:
    given = {"campaign": campaign.strip() or None, "cursor": cursor}
    asked = parse(AuditQuery, given | {"newest_first": True, "limit": ENTRIES_PER_PAGE})
    return render(request, "audit", trail=accounts.audit_trail(request.state.actor, asked), asked=asked)


def _kind(request: Request) -> str:
    return request.url.path.split("/")[1]


def _list(
    request: Request,
    typed: dict[str, str] | None = None,
    refusal: Refusal | None = None,
    issued: tuple[str, str] | None = None,
) -> Response:
    kind, lengths = _kind(request), (MIN_PASSWORD, MAX_PASSWORD)
    listed = list(every_item(_LISTS[kind], request.state.actor, Paged()))
    return render(
        request, "accounts", typed, refusal, kind=kind, listed=listed, lengths=lengths, issued=issued
    )

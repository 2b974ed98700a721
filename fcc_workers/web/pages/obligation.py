"""An obligation's page: what it owes, the standard that is declared, and quarters without tests."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from fcc_models.profiles import DECLARED_STANDARDS
from fcc_models.refusal import Refusal
from fcc_workers.reporting import year as words
from fcc_workers.services import filings, obligations
from fcc_workers.web.body import Form
from fcc_workers.web.calls import call
from fcc_workers.web.pages.form import ask, filled, show
from fcc_workers.web.pages.render import tell

router = APIRouter(prefix="/obligation")


def _selection(
    name: Annotated[list[str] | None, Query()] = None, study_area: str = "", tier: str = "", profile: str = ""
) -> dict[str, Any]:
    return filled({"campaigns": name, "study_area": study_area, "tier": tier, "profile": profile})


Selected = Annotated[dict[str, Any], Depends(_selection)]


@router.get("")
def show_obligation(request: Request, selected: Selected) -> Response:
    return _show(request, selected, {})


@router.post("")
def change(request: Request, selected: Selected, form: Form) -> Response:
    def save() -> str:
        # These three are sent even when empty, which takes them back.
        given = {key: form.get(key, "") for key in ("last_quarter", "pre_testing_until", "waiver")}
        given |= _typed(form, "sample_size", "from", "reason")
        call(request, obligations.change_obligation, selected | given, from_text=True)
        return "The obligation is saved."

    return _act(request, selected, form, save)


@router.post("/declare")
def declare(request: Request, selected: Selected, form: Form) -> Response:
    def save() -> str:
        given = _typed(form, "year", "outage_hours", "mos")
        done = call(request, obligations.declare, selected | given, from_text=True)
        return words.declared(done, done.year).words("page")

    return _act(request, selected, form, save)


@router.post("/attest")
def attest(request: Request, selected: Selected, form: Form) -> Response:
    def save() -> str:
        service = filings.uncertify if "withdraw" in form else filings.attested
        done = call(request, service, selected | _typed(form, "quarter") | {"reason": form.get("why", "")})
        return f"{done.quarter} is on record as {'withdrawn' if 'withdraw' in form else 'attested'}."

    return _act(request, selected, form, save)


def _typed(form: Mapping[str, str], *keys: str) -> dict[str, str]:
    return filled({key: form.get(key, "").strip() for key in keys})


def _act(request: Request, selected: Selected, form: Mapping[str, str], save: Callable[[], str]) -> Response:
    """Say what was saved, or show the page again with all that was typed."""
    try:
        return tell(request, f"/obligation?{request.url.query}", save())
    except Refusal as refusal:
        if refusal.error not in ("denied", "invalid"):
            raise
        return _show(request, selected, form, refusal)


def _show(
    request: Request, selected: Selected, typed: Mapping[str, str], refusal: Refusal | None = None
) -> Response:
    found = ask(request, obligations.obligation, selected)
    standard = DECLARED_STANDARDS.get(found.profile)
    return show(
        request, "obligation", typed, refusal, obligation=found, stated=words.stated(found), standard=standard
    )

"""An obligation's page: what it owes, the standard that is declared, and quarters without tests."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from fcc_models.profiles import DECLARED_STANDARDS
from fcc_models.refusal import Refusal
from fcc_workers.reporting import year as words
from fcc_workers.services import filings, obligations
from fcc_workers.web.body import Form
from fcc_workers.web.calls import call
from fcc_workers.web.pages.form import ask, filled, filled_in
from fcc_workers.web.pages.render import render, tell

router = APIRouter(prefix="/obligation")


def _selection(
    name: Annotated[list[str] | None, Query()] = None, study_area: str = "", tier: str = "", profile: str = ""
) -> dict[str, Any]:
    return filled({"campaigns": name, "study_area": study_area, "tier": tier, "profile": profile})


Selected = Annotated[dict[str, Any], Depends(_selection)]


@router.get("")
def show_obligation(request: Request, selected: Selected) -> Response:
    return _show(request, selected)


@router.post("")
def change(request: Request, selected: Selected, form: Form) -> Response:
    # These three are sent even when empty, which takes them back.
    given = {key: form.get(key, "") for key in ("last_quarter", "pre_testing_until", "waiver")}
    given |= filled_in(form, "sample_size", "from", "reason")
    try:
        call(request, obligations.change_obligation, selected | given)
    except Refusal as refusal:
        return _show(request, selected, form, refusal)
    return _tell(request, "The obligation is saved.")


@router.post("/declare")
def declare(request: Request, selected: Selected, form: Form) -> Response:
    try:
        done = call(request, obligations.declare, selected | filled_in(form, "year", "outage_hours", "mos"))
    except Refusal as refusal:
        return _show(request, selected, form, refusal)
    return _tell(request, words.declared(done, done.year).words("page"))


@router.post("/attest")
def attest(request: Request, selected: Selected, form: Form) -> Response:
    service, state = (
        (filings.uncertify, "withdrawn") if "withdraw" in form else (filings.attested, "attested")
    )
    try:
        done = call(request, service, selected | filled_in(form, "quarter") | {"reason": form.get("why", "")})
    except Refusal as refusal:
        return _show(request, selected, form, refusal)
    return _tell(request, f"{done.quarter} is on record as {state}.")


def _tell(request: Request, text: str) -> Response:
    return tell(request, f"/obligation?{request.url.query}", text)


def _show(
    request: Request, selected: Selected, typed: dict[str, str] | None = None, refusal: Refusal | None = None
) -> Response:
    if refusal and refusal.error not in ("denied", "invalid"):  # Nothing in the form could mend it.
        raise refusal
    found = ask(request, obligations.obligation, selected)
    standard, stated = DECLARED_STANDARDS.get(found.profile), words.stated(found)
    return render(request, "obligation", typed, refusal, obligation=found, stated=stated, standard=standard)

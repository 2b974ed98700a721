"""File a quarter: download its PMM files and its report, then record that it was certified."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from fcc_models.api.filings import Certified
from fcc_models.fields import storable
from fcc_models.refusal import Refusal
from fcc_workers.services import files, filings, verdicts
from fcc_workers.services.service import Service
from fcc_workers.web.body import Form
from fcc_workers.web.calls import attachment, call, zip_response
from fcc_workers.web.pages.form import ask, filled, filled_in
from fcc_workers.web.pages.render import render, tell, tell_refusal, url, words
from fcc_workers.web.views import filing

router = APIRouter(prefix="/filing")


def _selection(
    name: Annotated[list[str] | None, Query()] = None, study_area: str = "", quarter: str = "", week: str = ""
) -> dict[str, Any]:
    return filled({"campaigns": name, "study_area": study_area, "quarter": quarter, "week": week})


Selected = Annotated[dict[str, Any], Depends(_selection)]


@router.get("")
def show_filing(request: Request, selected: Selected) -> Response:
    found = ask(request, filing.prepare, selected)
    if found[1:]:
        return render(request, "filing_choice", filings=found)
    return render(request, "filing", **vars(found[0]))


@router.get("/whole")
def find_whole(request: Request, selected: Selected) -> Response:
    """A problem names one campaign. Lead to the page that files it with the rest of its obligation."""
    found = ask(request, filing.progress, selected)
    names = [*found.campaigns, *found.left_out]
    return RedirectResponse(url("/filing", name=names, quarter=found.quarter), 303)


@router.get("/stored")
def find_stored(request: Request, id: str = "", verdict: bool = False) -> Response:
    """Lead from a filing to its quarter's page. If no campaign is left there, show the filing by itself."""
    found = ask(request, filing.today, {"filing": id})
    if not found.campaigns:
        return render(request, "filing_alone", **vars(found))
    period = {"quarter": found.filing.quarter, "week": found.filing.summary.week}
    return RedirectResponse(url("/verdict" if verdict else "/filing", name=found.campaigns, **period), 303)


@router.post("/stored")
def settle_stored(request: Request, form: Form, id: str = "") -> Response:
    """Withdraw the certification of a filing that has no campaign left, or accept that it has none."""
    filings.uncertify.authorize(request.state.actor)
    found = ask(request, filing.today, {"filing": id})
    obligation = found.obligation
    given = {
        "study_area": obligation.study_area,
        "campaigns": None if obligation.study_area else found.filing.summary.campaigns,
        "tier": obligation.tier,
        "profile": obligation.profile,
        "quarter": found.filing.quarter,
    }
    given = filled(given) | {"reason": form.get("reason", "")}
    back = url("/filing/stored", id=id)
    if "withdraw" in form:
        return _record(request, filings.uncertify, given, "withdrawn", back)
    return _record(request, filings.certified, given | {"filing": id}, "certified", back)


@router.get("/progress")
def show_progress(request: Request, selected: Selected) -> Response:
    """Give the filing page's third step. That page polls this, because a download does not reload it."""
    return render(request, "filing_progress", progress=ask(request, filing.progress, selected))


@router.get("/report")
def download_report(request: Request, selected: Selected) -> Response:
    explained, *others = ask(request, verdicts.explain, selected | {"html": True})
    if others:
        titles = [each.title for each in (explained, *others)]
        raise Refusal("several_obligations", count=len(titles), choices=titles)
    headers = attachment(explained.verdict.as_json(), "html")
    return HTMLResponse(storable(explained.html or ""), headers=headers)


@router.post("/export")
def download_files(request: Request, selected: Selected, form: Form) -> Response:
    flags = {flag: flag in form for flag in ("incomplete", "not_for_filing")}
    try:
        return zip_response(call(request, files.export, selected | flags))
    except Refusal as refusal:
        return tell_refusal(request, f"/filing?{request.url.query}", refusal)


@router.get("/files")
def download_filing(request: Request, id: str = "") -> Response:
    return zip_response(ask(request, files.filed_files, {"filing": id}))


@router.post("/certified")
def certify(request: Request, selected: Selected, form: Form) -> Response:
    given = filled_in(form, "filing", "on", "confirmation")
    return _record(request, filings.certified, selected | given, "certified")


@router.post("/uncertify")
def withdraw(request: Request, selected: Selected, form: Form) -> Response:
    return _record(request, filings.uncertify, selected | {"reason": form.get("reason", "")}, "withdrawn")


@router.post("/attested")
def attest(request: Request, selected: Selected, form: Form) -> Response:
    return _record(request, filings.attested, selected | {"reason": form.get("reason", "")}, "attested")


def _record(
    request: Request, service: Service[Any, ..., Certified], given: dict[str, Any], state: str, back: str = ""
) -> Response:
    """Put a quarter on record, and say so on the page `back`, which by default is the quarter's own."""
    back = back or f"/filing?{request.url.query}"
    try:
        done = call(request, service, given)
    except Refusal as refusal:
        return tell_refusal(request, back, refusal)
    said = f"{done.quarter} is on record as {state}. {words(done.warning_details)}"
    return tell(request, back, said.strip())

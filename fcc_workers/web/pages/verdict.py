"""The verdict of any quarter, week or year: of one campaign, of several pooled, or of a study area."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from fcc_models.api.base import named
from fcc_models.api.standing import YearResponse
from fcc_models.api.verdicts import ExplainRequest, VerdictRequest, VerdictResponse
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal, parse
from fcc_workers.services import verdicts
from fcc_workers.web.pages.form import filled
from fcc_workers.web.pages.render import render

Selected = dict[str, list[str] | str | None]  # The query that names campaigns, or a study area.

router = APIRouter()


@router.get("/verdict")
def period(
    request: Request,
    name: Annotated[list[str] | None, Query()] = None,
    study_area: str = "",
    quarter: str = "",
    week: str = "",
    year: str = "",
    all: bool = False,
) -> Response:
    actor, selected = request.state.actor, {"name": name, "study_area": study_area}
    given = {"campaigns": name, "study_area": study_area, "quarter": quarter, "week": week, "year": year}
    asked = parse(VerdictRequest, filled(given), from_text=True)
    try:
        if asked.year:
            years = verdicts.explain_year(actor, asked, "page")
            wider = _wider(selected, years[0].verdict)
            return render(request, "year", found=years, selected=selected, wider=wider)
        explain = ExplainRequest(**asked.model_dump(exclude={"year"}), all=all, plots=True)
        found = verdicts.explain_with_grid(actor, explain)
    except Refusal as refusal:
        if refusal.error != "invalid":
            raise
        # The period is mistyped or empty, so the page offers another.
        return render(request, "no_verdict", refusal=refusal, selected=selected)
    return _show(request, found, selected, brief=False)


@router.get("/campaign/verdict")
def so_far(request: Request, name: str, all: bool = False, brief: bool = False) -> Response:
    """Judge a campaign's latest quarter. The campaign's page loads this, `brief`, as judging is slow."""
    asked = ExplainRequest(campaigns=[named(name).campaign], all=all, plots=True)
    found = verdicts.explain_with_grid(request.state.actor, asked)
    return _show(request, found, {"name": [name], "study_area": ""}, brief=brief)


def _show(request: Request, found: list[verdicts.WithGrid], selected: Selected, *, brief: bool) -> Response:
    first = found[0].explained.verdict
    wider, quarter = _wider(selected, first), Quarter.parse(first.quarter)
    neighbours = [str(quarter.previous), str(quarter.following)] if wider["study_area"] else []
    return render(
        request, "verdict", found=found, selected=selected, wider=wider, neighbours=neighbours, brief=brief
    )


def _wider(selected: Selected, verdict: VerdictResponse | YearResponse) -> Selected:
    """Choose what the links to other periods select: the study area, if the verdict counts in one.

    Another quarter is usually measured by other campaigns, which these campaigns' names would not find.
    """
    if verdict.study_area and not verdict.practice:
        return {"name": None, "study_area": verdict.study_area}
    return selected

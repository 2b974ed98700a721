"""One location's page, and the search that finds it by its id, its subscriber or its router."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from fcc_models.refusal import parse
from fcc_workers.web.pages.form import filled
from fcc_workers.web.pages.render import Page, render, url
from fcc_workers.web.views import locations

MATCHES_PER_PAGE = 50
TESTS_PER_PAGE = 75  # So that an hour's tests fit on one page.

router = APIRouter()


@router.get("/search")
def search(request: Request, q: Annotated[str, Query(max_length=200)] = "", page: Page = 1) -> Response:
    asked = locations.LocationSearch(text=q, page=page, per_page=MATCHES_PER_PAGE)
    found, total = locations.search(request.state.actor, asked)
    if total == 1:
        return RedirectResponse(url("/location", name=found[0].campaign, id=found[0].location_id), 303)
    return render(request, "search", found=found, total=total, asked=asked)


@router.get("/location")
def location(
    request: Request,
    name: str,
    id: str = "",
    quarter: str = "",
    hour: str = "",
    kind: str = "",
    bad: bool = False,
    page: Page = 1,
) -> Response:
    filters = filled({"quarter": quarter, "hour": hour, "kind": kind})
    given = {"campaign": name, "location": id, "only_bad": bad, "page": page, "per_page": TESTS_PER_PAGE}
    with locations.location.reading_input(request.state.actor):
        asked = parse(locations.LocationRequest, given | filters)
    return render(request, "location", **vars(locations.location(request.state.actor, asked)), asked=asked)

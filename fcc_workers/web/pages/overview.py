"""The home page: what needs attention, how every obligation stands, and the campaigns."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from fcc_models.machines.campaign import State
from fcc_workers.web.pages.form import ask
from fcc_workers.web.pages.render import Page, render
from fcc_workers.web.views import dashboard, home

PER_PAGE = 50

router = APIRouter()


@router.get("/")
@router.get("/campaigns")
def overview(
    request: Request,
    q: Annotated[str, Query(max_length=100)] = "",
    state: State | None = None,
    trouble: bool = False,
    retired: bool = False,
    page: Page = 1,
) -> Response:
    """List the campaigns. The home page, with no search, also loads the slower /standing into itself."""
    search = dashboard.Search(
        part_of_name=q, state=state, in_trouble=trouble, retired=retired, page=page, per_page=PER_PAGE
    )
    found = dashboard.overview(request.state.actor, search)
    is_home = request.scope["path"] == "/" and not (q or state or trouble or retired or page > 1)
    return render(request, "overview", **vars(found), search=search, is_home=is_home)


@router.get("/standing")
def standing(request: Request, year: int | None = None, after: int | None = None) -> Response:
    found = ask(request, home.year_standing, {"year": year, "after": after})
    return render(request, "standing", **vars(found))


@router.get("/problems")
def problems(request: Request, page: Page = 1) -> Response:
    found = dashboard.overview(request.state.actor, dashboard.Search(per_page=1))
    return render(request, "problems", **vars(found), page=page, per_page=PER_PAGE)

"""The list of test boxes, where one is also added or removed."""

from fastapi import APIRouter, Request, Response

from fcc_models.api.base import Paged
from fcc_models.api.boxes import BoxSummary
from fcc_models.refusal import Refusal
from fcc_workers.services import boxes
from fcc_workers.services.paging import every_item
from fcc_workers.web.body import Form
from fcc_workers.web.calls import call
from fcc_workers.web.pages.render import render, tell

router = APIRouter(prefix="/boxes")


@router.get("")
def list_boxes(request: Request) -> Response:
    return render(request, "boxes", listed=_every_box(request), added=None)


@router.post("")
def add(request: Request, form: Form) -> Response:
    """The token is shown in this answer alone, and passes through no cookie."""
    name, url = form.get("name", ""), str(request.base_url) if request.url.is_secure else None
    try:
        added = call(request, boxes.add_box, {"name": name, "url": url})
    except Refusal as refusal:
        if refusal.error not in ("invalid", "conflict"):
            raise
        return render(request, "boxes", form, refusal, listed=_every_box(request), added=None)
    return render(request, "boxes", listed=_every_box(request), added=added, name=name)


@router.post("/remove")
def remove(request: Request, form: Form) -> Response:
    call(request, boxes.remove_box, {"name": form.get("name", "")})
    return tell(request, "/boxes", f"Removed the box {form['name']}.")


def _every_box(request: Request) -> list[BoxSummary]:
    return list(every_item(boxes.list_boxes, request.state.actor, Paged()))

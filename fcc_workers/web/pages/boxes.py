"""The list of test boxes, where one is also added or removed."""

from fastapi import APIRouter, Request, Response

from fcc_models.api.base import Paged
from fcc_models.refusal import Refusal
from fcc_workers.services import boxes
from fcc_workers.services.paging import every_item
from fcc_workers.web.body import Form
from fcc_workers.web.calls import STATUS, call
from fcc_workers.web.pages.render import render, tell

router = APIRouter(prefix="/boxes")


@router.get("")
def list_boxes(request: Request) -> Response:
    return _list(request)


@router.post("")
def add(request: Request, form: Form) -> Response:
    """The token is shown in this answer alone, and passes through no cookie."""
    name, here = form.get("name", "").strip(), str(request.base_url)
    try:
        added = call(
            request, boxes.add_box, {"name": name, "url": here if here.startswith("https:") else None}
        )
    except Refusal as refusal:
        if refusal.error not in ("invalid", "conflict"):
            raise
        return _list(request, STATUS[refusal.error], refused=refusal, name=name)
    return _list(request, added=added, name=name)


@router.post("/remove")
def remove(request: Request, form: Form) -> Response:
    call(request, boxes.remove_box, {"name": form.get("name", "")})
    return tell(request, "/boxes", f"Removed the box {form['name']}.")


def _list(request: Request, status: int = 200, **more: object) -> Response:
    listed = list(every_item(boxes.list_boxes, request.state.actor, Paged()))
    values: dict[str, object] = {"listed": listed, "refused": None, "added": None, "name": ""}
    return render(request, "boxes", status, **values | more)

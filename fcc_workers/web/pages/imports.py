"""Import results from PMM files. A worker reads them, and this page follows its job."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from fcc_models.refusal import Refusal
from fcc_workers.services import jobs
from fcc_workers.web.calls import call
from fcc_workers.web.pages.form import Posted, ask, posted_for, under
from fcc_workers.web.pages.render import render, url
from fcc_workers.web.views.imports import queue_import

router, upload_router = APIRouter(), APIRouter()


@router.get("/import")
def show_import(request: Request, job: str = "") -> Response:
    """The query also holds what was typed, which fills the form again if the files are refused."""
    queue_import.authorize(request.state.actor)
    found = ask(request, jobs.job, {"id": job}) if job else None
    if found and found.service != "archive":
        raise Refusal("job_is_no_import", id=found.id)
    return render(request, "import", request.query_params, job=found)


@upload_router.post("/import")
def start_import(request: Request, form: Annotated[Posted, Depends(posted_for(queue_import))]) -> Response:
    try:
        job = call(request, queue_import, under(form.typed) | form.files)
    except Refusal as refusal:
        return render(request, "import", form.typed, refusal, job=None)
    return RedirectResponse(url("/import", job=job.id, **under(form.typed)), 303)

"""Failures and dead letters, each with the button that tries them again."""

from fastapi import APIRouter, Request, Response

from fcc_models.api.base import NoArguments
from fcc_models.api.reports import Dismiss
from fcc_workers.services import health, reports
from fcc_workers.web.pages.render import Page, render, tell
from fcc_workers.web.views import dashboard
from fcc_workers.web.views.dashboard import PageNumber

PER_PAGE = 20

router = APIRouter()


@router.get("/failures")
def list_failures(request: Request, page: Page = 1) -> Response:
    found, total = dashboard.failures_page(request.state.actor, PageNumber(page=page, per_page=PER_PAGE))
    return render(request, "failures", failures=found, total=total, page=page, per_page=PER_PAGE)


@router.post("/failures/retry")
def retry(request: Request) -> Response:
    retried = health.retry(request.state.actor, NoArguments()).retried
    return tell(request, "/failures", f"Failures that the next tick will try again: {retried:,}.")


@router.get("/dead-letters")
def list_dead_letters(request: Request, page: Page = 1) -> Response:
    found, total = dashboard.dead_letters_page(request.state.actor, PageNumber(page=page, per_page=PER_PAGE))
    return render(request, "dead_letters", letters=found, total=total, page=page, per_page=PER_PAGE)


@router.post("/dead-letters/replay")
def replay(request: Request) -> Response:
    done = reports.replay(request.state.actor, NoArguments())
    words = (
        f"Accepted {done.accepted:,}, ignored {done.ignored:,}, still dead letters {done.dead_lettered:,}."
    )
    return tell(request, "/dead-letters", words, ok=not done.dead_lettered)


@router.post("/dead-letters/dismiss")
def dismiss(request: Request) -> Response:
    dismissed = reports.dismiss(request.state.actor, Dismiss(all=True)).dismissed
    words = f"Dead letters dismissed: {dismissed:,}. They are kept, and no longer count as a problem."
    return tell(request, "/dead-letters", words)

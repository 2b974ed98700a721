"""Failures and dead letters, each with the button that tries them again."""

from fastapi import APIRouter, Request, Response

from fcc_workers.services import health, reports
from fcc_workers.web.body import Form
from fcc_workers.web.calls import call
from fcc_workers.web.pages.render import Page, render, tell
from fcc_workers.web.views import dashboard
from fcc_workers.web.views.dashboard import DeadLetterPage, PageNumber

PER_PAGE = 20

router = APIRouter()


@router.get("/failures")
def list_failures(request: Request, page: Page = 1) -> Response:
    found, total = dashboard.failures_page(request.state.actor, PageNumber(page=page, per_page=PER_PAGE))
    return render(request, "failures", failures=found, total=total, page=page, per_page=PER_PAGE)


@router.post("/failures/retry")
def retry(request: Request) -> Response:
    retried = call(request, health.retry, {}).retried
    return tell(request, "/failures", f"Failures that the next tick will try again: {retried:,}.")


@router.get("/dead-letters")
def list_dead_letters(request: Request, page: Page = 1, dismissed: bool = False) -> Response:
    asked = DeadLetterPage(page=page, per_page=PER_PAGE, dismissed=dismissed)
    found, counts = dashboard.dead_letters_page(request.state.actor, asked)
    return render(request, "dead_letters", letters=found, counts=counts, asked=asked)


@router.post("/dead-letters/replay")
def replay(request: Request) -> Response:
    done = call(request, reports.replay, {})
    words = f"Accepted {done.accepted:,}, ignored {done.ignored:,}, still dead letters {done.dead_lettered:,}"
    return tell(request, "/dead-letters", f"{words}.", ok=not done.dead_lettered)


@router.post("/dead-letters/dismiss")
def dismiss(request: Request, form: Form) -> Response:
    """The form lists the ids that were on screen, so that nothing is dismissed unseen."""
    dismissed = call(request, reports.dismiss, {"ids": form.get("ids", "").split()}).dismissed
    words = f"Dead letters dismissed: {dismissed:,}. They are kept, and no longer count as a problem."
    return tell(request, "/dead-letters", words)

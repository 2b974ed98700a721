"""Failures and dead letters, each with the button that tries them again."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import func, select

from fcc_models import tables
from fcc_workers import db
from fcc_workers.engine import failures, ingest
from fcc_workers.health.problems import count
from fcc_workers.web.pages.render import CAUSE, Page, render, tell

PER_PAGE = 20
SHOWN_CHARACTERS = 2_000  # Of a report, which may be megabytes long.

router = APIRouter()


@router.get("/failures")
def list_failures(request: Request, page: Page = 1) -> Response:
    times = tables.failures.c["count"].label("times")  # A row's `count` is the tuple's method.
    stored = select(tables.failures, times, tables.campaigns.c.name).join(tables.campaigns)
    # Not by the time of the last try, which would shuffle the pages at every retry.
    stored = stored.order_by(*tables.failures.primary_key).offset((page - 1) * PER_PAGE).limit(PER_PAGE)
    with db.transaction() as tx:
        rows, total = tx.execute(stored).all(), count(tx, tables.failures)
    return render(request, "failures", failures=rows, total=total, page=page, per_page=PER_PAGE)


@router.post("/failures/retry")
def retry(request: Request) -> Response:
    with db.transaction() as tx:
        stored = failures.retry(tx, db.now(tx))
    return tell(request, "/failures", f"Failures that the next tick will try again: {stored:,}.")


@router.get("/dead-letters")
def list_dead_letters(request: Request, page: Page = 1) -> Response:
    c = tables.dead_letters.c
    start, length = (
        func.left(c.report, SHOWN_CHARACTERS).label("start"),
        func.length(c.report).label("length"),
    )
    kept = select(c.id, c.reason, c.created_at, start, length).order_by(c.id.desc())
    with db.transaction() as tx:
        rows = tx.execute(kept.offset((page - 1) * PER_PAGE).limit(PER_PAGE)).all()
        total = count(tx, tables.dead_letters)
    return render(request, "dead_letters", letters=rows, total=total, page=page, per_page=PER_PAGE)


@router.post("/dead-letters/replay")
def replay(request: Request) -> Response:
    answer = ingest.replay(f"replay, {CAUSE}")
    words = "Accepted {accepted:,}, ignored {ignored:,}, still dead letters {dead_lettered:,}."
    return tell(request, "/dead-letters", words.format(**answer), ok=not answer["dead_lettered"])

"""Is tonight being measured? What is wrong comes first, then every campaign."""

from datetime import datetime
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Row, case, func, select

from fcc_models.fields import storable
from fcc_models.machines.campaign import State
from fcc_models.schedule import Timetable
from fcc_models.tables import campaigns
from fcc_workers import db
from fcc_workers.filing.coverage import coverage, totals
from fcc_workers.health.liveness import redis_reason
from fcc_workers.health.problems import problems
from fcc_workers.web.pages.render import Page, render

PER_PAGE = 50
WAITING = (State.SCHEDULED, State.SCHEDULED_FOR_REACTIVATION)
_FIRST = (State.RUNNING, State.FAILED, State.STOPPED, State.PAUSED, *WAITING)
ORDER = (*_FIRST, *(state for state in State if state not in _FIRST))

router = APIRouter()


class Line(NamedTuple):
    name: str
    state: State
    practice: bool
    timezone: str
    next_window: datetime | None
    will_run: bool


@router.get("/")
def overview(
    request: Request,
    q: Annotated[str, Query(max_length=100)] = "",
    state: State | None = None,
    page: Page = 1,
) -> Response:
    named = campaigns.c.name.icontains(storable(q.strip()), autoescape=True)
    rank = case({str(each): n for n, each in enumerate(ORDER)}, value=campaigns.c.state)
    listed = select(campaigns).where(named, campaigns.c.state.in_([state] if state else ORDER))
    listed = listed.order_by(rank, campaigns.c.name).offset((page - 1) * PER_PAGE).limit(PER_PAGE)
    with db.transaction() as tx:
        now = db.now(tx)
        coverages = coverage(tx, now)
        wrong = problems(tx, now, coverages)
        by_state = select(campaigns.c.state, func.count()).where(named).group_by(campaigns.c.state)
        counts = dict(tx.execute(by_state).all())
        lines = [_line(row, now) for row in tx.execute(listed)]
    return render(
        request,
        "overview",
        redis_down=redis_reason(),
        problems=wrong,
        coverages=coverages,
        totals=totals(coverages.values()),
        counts={each: counts[each] for each in ORDER if each in counts},
        lines=lines,
        q=q,
        chosen=state,
        page=page,
        per_page=PER_PAGE,
    )


def _line(campaign: Row[*tuple[Any, ...]], now: datetime) -> Line:
    timetable, opens = Timetable.load(campaign.timetable), campaign.scheduled_at
    if campaign.state not in (*WAITING, State.ARCHIVED):
        opens = next((window.starts_at for window in timetable.windows(now) if window.starts_at > now), None)
    will_run = campaign.state in (State.RUNNING, *WAITING)
    return Line(campaign.name, campaign.state, campaign.practice, timetable.timezone, opens, will_run)

"""The standing as the home page shows it, with deadlines and trends."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Annotated, NamedTuple

from pydantic import Field
from sqlalchemy import Connection, true

from fcc_models.actor import READ, Actor
from fcc_models.api.selection import YearNumber
from fcc_models.api.standing import QuarterStanding, YearResponse
from fcc_models.fields import Strict
from fcc_models.quarter import Quarter
from fcc_workers import db
from fcc_workers.compliance.filings import Deadline, deadline
from fcc_workers.compliance.obligations import Obligation, present_year
from fcc_workers.compliance.year import years
from fcc_workers.services.service import service

PER_PAGE = 50


class StandingPage(Strict):
    year: YearNumber | None = None
    after: Annotated[int, Field(ge=1, lt=2**63)] | None = None  # The id of the previous page's last row.


class NextFiling(NamedTuple):
    quarter: QuarterStanding
    deadline: Deadline


@dataclass(frozen=True)
class StandingRow:
    standing: YearResponse
    next_filing: NextFiling | None  # The year's first quarter that is neither certified nor attested.
    trend: list[tuple[str, float]]  # Each quarter that has a compliance, in order.


@dataclass(frozen=True)
class YearStanding:
    year: int
    rows: list[StandingRow]
    left_from_last_year: list[StandingRow]  # Last year's rows that still have a quarter to certify.
    next_after: int | None  # Where the next page starts, if there is one.


@service(READ, db.snapshot)
def year_standing(tx: Connection, actor: Actor, request: StandingPage) -> YearStanding:
    """Give a page of obligations. In a year's first quarter, the last year's filing is still due."""
    now = db.now(tx)
    year = request.year or present_year(tx, now)
    shown = [year - 1, year] if Quarter.of(now.date()) == Quarter(year, 1) else [year]
    each_year = (years(tx, number, now, true(), after=request.after, recent=True) for number in shown)
    in_use = (found for found in zip(*each_year, strict=True) if any(verdict for _, verdict in found))
    page, rows, left = list(islice(in_use, PER_PAGE)), [], []
    for *before, (obligation, verdict) in page:
        earlier = [each for _, each in before if each]
        left += [_row(obligation, [each], now) for each in earlier]
        rows += [_row(obligation, [*earlier, verdict], now)] if verdict else []
    last = page[-1][0][0].id if next(in_use, None) else None
    return YearStanding(year, rows, [row for row in left if row.next_filing], last)


def _row(obligation: Obligation, verdicts: list[YearResponse], now: datetime) -> StandingRow:
    """Make the row of the last of these years, with the trend of them all."""
    quarters = [quarter for year in verdicts for quarter in year.quarters]
    trend = [(each.quarter, each.compliance) for each in quarters if each.compliance is not None]
    return StandingRow(verdicts[-1], _next_filing(verdicts[-1], obligation, now), trend)


def _next_filing(year: YearResponse, obligation: Obligation, now: datetime) -> NextFiling | None:
    """A quarter that passed without a test is a problem of its own, and must not hide the next filing."""
    for quarter in () if year.rehearsal else year.quarters:
        due = deadline(quarter.file_by, year.profile, obligation.timezone, now)
        passed_untested = due.days_left < 0 and quarter.outcome == "none"
        if quarter.campaigns and quarter.filing in (None, "exported") and not passed_untested:
            return NextFiling(quarter, due)
    return None

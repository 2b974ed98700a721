"""The standing as the home page shows it, with deadlines and trends. These responses are not public."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection

from fcc_models.actor import READ, Actor
from fcc_models.api.standing import QuarterStanding, Standing
from fcc_models.api.verdicts import YearNumber
from fcc_models.fields import Strict
from fcc_models.quarter import Quarter
from fcc_workers import db
from fcc_workers.compliance import year as years
from fcc_workers.compliance.filings import Deadline, deadline
from fcc_workers.compliance.year import ScopeYear
from fcc_workers.services.service import service
from fcc_workers.services.standing import standings

SCOPES_PER_PAGE = 50  # Study areas, and campaigns that have none.


class StandingPage(Strict):
    year: YearNumber | None = None
    since: str = ""  # The page's first scope.


class NextFiling(NamedTuple):
    quarter: QuarterStanding
    deadline: Deadline


@dataclass(frozen=True)
class StandingRow:
    standing: Standing
    next_filing: NextFiling | None  # Its first quarter that is not certified.
    trend: list[tuple[str, float]]  # Each quarter that has a compliance, in order.


@dataclass(frozen=True)
class YearStanding:
    year: int
    rows: list[StandingRow]
    left_from_last_year: list[StandingRow]  # Of this page's scopes, those with a quarter to certify.
    not_judged: list[str]  # Why some of this page's scopes have no row.
    next_since: str | None  # Where the next page starts, if there is one.


@service(READ, db.snapshot)
def year_standing(tx: Connection, actor: Actor, request: StandingPage) -> YearStanding:
    """Give a page of obligations. In a year's first quarter, the last year's filing is still due."""
    now = db.now(tx)
    year = request.year or now.year
    shown = [year - 1, year] if Quarter.of(now.date()) == Quarter(year, 1) else [year]
    scopes = zip(
        *(years.by_scope(tx, each, now, recent=True, since=request.since) for each in shown), strict=True
    )
    in_use = (scope for scope in scopes if any(of_year.obligations or of_year.refusal for of_year in scope))
    page = list(islice(in_use, SCOPES_PER_PAGE))

    before = _rows(tx, [scope[0] for scope in page], now, []) if len(shown) > 1 else []
    rows, following = _rows(tx, [scope[-1] for scope in page], now, before), next(in_use, None)
    return YearStanding(
        year,
        rows,
        left_from_last_year=[row for row in before if row.next_filing],
        not_judged=[each.refusal.message for scope in page for each in scope if each.refusal],
        next_since=following[0].scope if following else None,
    )


def _rows(
    tx: Connection, scopes: list[ScopeYear], now: datetime, before: list[StandingRow]
) -> list[StandingRow]:
    """Make a row for each obligation. Its trend continues that of its row in `before`."""
    found = [each for scope in scopes for each in scope.obligations.values()]
    trends = {_obligation(row.standing): row.trend for row in before}
    return [
        StandingRow(
            each,
            _next_filing(each, verdict.latest.timezone, now),
            trends.get(_obligation(each), []) + _trend(each),
        )
        for verdict, each in zip(found, standings(tx, found), strict=True)
    ]


def _next_filing(year: Standing, timezone: str, now: datetime) -> NextFiling | None:
    """A quarter that passed without a test can never be certified, so it must not hide the next one."""
    for quarter in () if year.rehearsal else year.quarters:
        due = deadline(quarter.file_by, year.profile, timezone, now)
        passed_untested = due.days_left < 0 and quarter.outcome == "none"
        if quarter.campaigns and quarter.filing != "certified" and not passed_untested:
            return NextFiling(quarter, due)
    return None


def _trend(year: Standing) -> list[tuple[str, float]]:
    return [(each.quarter, each.compliance) for each in year.quarters if each.compliance is not None]


def _obligation(year: Standing) -> tuple[object, ...]:
    """What tells an obligation from the others, in any year."""
    tier = year.download_mbps, year.upload_mbps
    return year.study_area or year.campaigns[0], *tier, year.profile, year.simulated, year.rehearsal

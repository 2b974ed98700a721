"""The problems of obligations' quarters, read from their statuses: what is owed, and what was found."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select, text, true

from fcc_models.notices import notice
from fcc_models.quarter import Quarter
from fcc_models.tables import campaigns, filings, members, obligations, statuses
from fcc_workers.compliance.filings import CERTIFICATIONS, deadline
from fcc_workers.compliance.obligations import Obligation
from fcc_workers.health.findings import Finding
from fcc_workers.health.problem import Problem
from fcc_workers.health.windows import WATCHED_CAMPAIGNS

REMINDER_DAYS = (1, 7)  # Before a filing's deadline.
UNTESTED_DAYS = 21  # Before a quarter's end, which leaves two weeks in which to start its week.

_SAME_QUARTER = (CERTIFICATIONS.c.obligation_id == statuses.c.obligation_id) & (
    CERTIFICATIONS.c.quarter == statuses.c.quarter
)
_STATUSES = statuses.join(obligations).outerjoin(CERTIFICATIONS, _SAME_QUARTER)
_other = statuses.alias()
_OF_OBLIGATION = _other.c.obligation_id == obligations.c.id
_FIRST_OWED = select(func.min(_other.c.owes_from)).where(_OF_OBLIGATION).scalar_subquery()
_OWED = statuses.c.live_results | (
    obligations.c.study_area.is_not(None)
    & (statuses.c.quarter >= _FIRST_OWED)
    & (statuses.c.quarter <= func.coalesce(obligations.c.last_quarter, statuses.c.quarter))
)
_SAME_YEAR = func.left(_other.c.quarter, 4) == func.left(statuses.c.quarter, 4)
# Only a quarter with real results has a sample's size. A week that was scheduled and never ran is no test.
_YEAR_TESTED = exists().where(_OF_OBLIGATION, _SAME_YEAR, _other.c.sample_size > 0)
_EXPORTED = exists().where(
    filings.c.obligation_id == obligations.c.id,
    filings.c.quarter == statuses.c.quarter,
    filings.c.origin == "export",
)
_UNFILED = (
    select(obligations, *statuses.c["quarter", "campaign", "tested", "live_results"])
    .add_columns(_YEAR_TESTED.label("year_tested"), _EXPORTED.label("exported"))
    .select_from(_STATUSES)
    .where(CERTIFICATIONS.c.id.is_(None), statuses.c.judged_at.is_not(None), _OWED)
    .where(statuses.c.quarter > func.coalesce(obligations.c.let_off_until, ""))
    .order_by(obligations.c.owner, obligations.c.id, statuses.c.quarter)
)
_FOUND = (
    select(obligations.c.study_area, statuses.c.quarter, statuses.c.findings, CERTIFICATIONS.c.id)
    .select_from(_STATUSES)
    .where(statuses.c.findings.is_not(None))
    .order_by(obligations.c.owner, obligations.c.id, statuses.c.quarter)
)
_WATCHED = text(f"SELECT c.name FROM {WATCHED_CAMPAIGNS} WHERE c.name = ANY(:names)")


def found(tx: Connection, now: datetime, name: str | None) -> Iterator[Problem]:
    """List the stored findings that still hold.

    Stopping a campaign ends its silent locations at once, and certifying a quarter ends its other findings.
    """
    rows = tx.execute(_FOUND.where(_of_campaign(name))).all()
    every = [(row, Finding.model_validate(each)) for row in rows for each in row.findings]
    silent = [each.campaign for _, each in every if each.kind == "silent_locations"]
    watched = set(tx.scalars(_WATCHED, {"name": name, "names": silent})) if silent else set()
    for row, each in every:
        holds = each.campaign in watched if each.kind == "silent_locations" else each.certification == row.id
        if holds and (each.expires_at is None or now < each.expires_at):
            named = each.campaign, each.occasion, tuple(each.locations), row.study_area, row.quarter
            yield Problem(each.kind, each.words, *named)


def unfiled(tx: Connection, now: datetime, name: str | None) -> Iterator[Problem]:
    """List the owed quarters that are about to end untested, and those whose filing is due or overdue."""
    ending = Quarter.of(now.date() + timedelta(days=UNTESTED_DAYS + 1)).previous
    for row in tx.execute(_UNFILED.where(statuses.c.quarter <= str(ending), _of_campaign(name))).all():
        if problem := _unfiled(row, now):
            yield problem._replace(campaign=row.campaign, study_area=row.study_area, quarter=row.quarter)


def _unfiled(row: Row[*tuple[Any, ...]], now: datetime) -> Problem | None:
    obligation, quarter = Obligation(*row[: len(Obligation._fields)]), Quarter.parse(row.quarter)
    due = deadline(quarter.file_by, obligation.profile, obligation.timezone, now)
    days_to_end = due.days_left - (quarter.file_by - quarter.following.first_day).days
    about: dict[str, Any] = {"obligation": str(obligation), "quarter": quarter, "day": quarter.file_by}
    how_far = "exported, but not certified" if row.exported else "not certified"
    occasion = f"{obligation} {quarter}"

    if due.overdue:
        words = notice("filing_overdue", **about, how_far=how_far, days=-due.days_left)
        return Problem("filing_overdue", words, occasion=occasion)
    if due.days_left < 0:
        return None
    # BEAD needs one week in a year, so only the year's last quarter can be too late for it.
    is_last = quarter.number == 4 or row.quarter == obligation.last_quarter
    needs_a_week = not due.set_by_state or (is_last and not row.year_tested)
    if needs_a_week and not row.tested and days_to_end <= UNTESTED_DAYS:
        code = "quarter_untested" if days_to_end > 0 else "quarter_ended_untested"
        last_day = quarter.following.first_day - timedelta(days=1)
        return Problem("quarter_untested", notice(code, **about, last_day=last_day), occasion=occasion)
    if due.days_left <= max(REMINDER_DAYS) and (row.live_results or (row.tested and not due.set_by_state)):
        about |= {"day": "your state's to set"} if due.set_by_state else {}
        reminder = min(days for days in REMINDER_DAYS if days >= due.days_left)
        return Problem(
            "filing_due", notice("filing_due", **about, how_far=how_far), occasion=f"{quarter} {reminder}"
        )
    return None


def _of_campaign(name: str | None) -> ColumnElement[bool]:
    """The condition that an obligation has the named campaign, if one is named."""
    theirs = select(members.c.obligation_id).join(campaigns).where(campaigns.c.name == name)
    return obligations.c.id.in_(theirs) if name else true()

"""Stored summaries of verdicts, so that the standing need not count a year's results on every read.

A summary is used only if its inputs are still the same and time cannot have changed it. Otherwise the
reader judges the quarter and stores a new one, so the tick that does this ahead of time adds only speed.
Every function here needs a snapshot, in which a summary and its inputs are of the same instant.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, insert, select
from sqlalchemy.dialects.postgresql import distinct_on

from fcc_models.quarter import Period, Quarter
from fcc_models.tables import campaigns, summaries
from fcc_workers.bulk import any_of
from fcc_workers.compliance import inputs, obligations
from fcc_workers.compliance.campaigns import JudgedCampaign, load
from fcc_workers.compliance.inputs import Inputs, Scope
from fcc_workers.compliance.obligations import Obligation
from fcc_workers.compliance.summary import QuarterSummary, holds_until
from fcc_workers.compliance.verdict import judge_quarters

# While a window is open, results and the clock outdate a summary at once. A reader may accept one this old,
# unless the quarter has so few slots that it is quick to judge.
MAX_LAG = timedelta(minutes=3)
QUICK_SLOTS = 10_000
SCOPES_AT_ONCE = 200  # So that a page does not wait for the inputs of later pages.

Verdicts = list[tuple[Obligation, QuarterSummary]]
_VERDICTS = TypeAdapter(Verdicts)


class Kept(NamedTuple):
    """A row of `summaries`."""

    setup_digest: str
    results_digest: str
    as_of: datetime
    holds_until: datetime | None
    verdicts: str

    def made_from(self, given: Inputs) -> bool:
        return (self.setup_digest, self.results_digest) == (given.setup_digest, given.results_digest)

    def holds(self, given: Inputs, now: datetime) -> bool:
        in_time = self.as_of <= now and (self.holds_until is None or now < self.holds_until)
        return in_time and self.made_from(given)

    def load(self) -> Verdicts:
        return _VERDICTS.validate_json(self.verdicts)


def current(
    tx: Connection, given: Inputs, kept: Kept | None, now: datetime, *, recent: bool = False
) -> Verdicts:
    """Give the verdicts of a scope's quarter. With `recent`, those of an open window may lag a little."""
    if kept and kept.holds(given, now):
        return kept.load()
    if recent and kept and (lagging := _lagging(kept, given, now)):
        return lagging
    return renew(tx, given, now).load()


def with_inputs(tx: Connection, year: int, scopes: Sequence[Scope]) -> Iterator[tuple[Inputs, Kept | None]]:
    """Pair the present inputs of each scope's quarters with its latest summary, which may be outdated."""
    key = summaries.c["scope", "quarter"]
    latest = select(*key, *summaries.c[Kept._fields]).ext(distinct_on(*key))
    latest = latest.order_by(*key, summaries.c.id.desc())
    latest = latest.where(any_of(summaries.c.quarter, map(str, Quarter.all_of(year))))
    for start in range(0, len(scopes), SCOPES_AT_ONCE):
        some = scopes[start : start + SCOPES_AT_ONCE]
        rows = tx.execute(latest.where(any_of(summaries.c.scope, (scope.name for scope in some))))
        kept = {(scope, quarter): Kept(*rest) for scope, quarter, *rest in rows}
        for given in inputs.of_year(tx, year, some):
            yield given, kept.get((given.scope, given.quarter))


def renew(tx: Connection, given: Inputs, now: datetime) -> Kept:
    """Judge a scope's quarter, and store its summary."""
    kept = _judge(tx, given, now)
    tx.execute(insert(summaries), {"scope": given.scope, "quarter": given.quarter, **kept._asdict()})
    return kept


def wrong(tx: Connection, now: datetime) -> list[str]:
    """Judge again every summary that could be shown, and name the campaigns of those that differ."""
    years = {Quarter.parse(quarter).year for quarter in tx.scalars(select(summaries.c.quarter).distinct())}
    scopes = inputs.scopes(tx)
    ids = [
        id
        for year in years
        for given, kept in with_inputs(tx, year, scopes)
        if kept and kept.made_from(given)
        if kept.verdicts != _judge(tx, given, now if kept.holds(given, now) else kept.as_of).verdicts
        for id in given.campaign_ids
    ]
    return [campaign.name for campaign in _campaigns(tx, ids)]


def _judge(tx: Connection, given: Inputs, now: datetime) -> Kept:
    period, candidates = Period(Quarter.parse(given.quarter)), _campaigns(tx, given.campaign_ids)
    pools = obligations.pools(tx, candidates, period, now)
    verdicts = [
        (pool.obligation, QuarterSummary.of(judge_quarters(tx, pool.members, now, pool.warnings)))
        for pool in pools
        if pool.obligation.study_area == given.study_area  # In this quarter, a campaign may have had another.
    ]
    until = holds_until(candidates, [member for pool in pools for member in pool.members], period, now)
    return Kept(given.setup_digest, given.results_digest, now, until, _VERDICTS.dump_json(verdicts).decode())


def _lagging(kept: Kept, given: Inputs, now: datetime) -> Verdicts | None:
    """Return a summary's verdicts, marked with their time, if only an open window has moved on since."""
    in_window = kept.holds_until == kept.as_of  # One that is made in an open window holds for no time at all.
    if not (in_window and kept.setup_digest == given.setup_digest and now - MAX_LAG <= kept.as_of <= now):
        return None
    verdicts = kept.load()
    if sum(summary.slots for _, summary in verdicts) < QUICK_SLOTS:
        return None
    return [(obligation, replace(summary, as_of=kept.as_of)) for obligation, summary in verdicts]


def _campaigns(tx: Connection, ids: Iterable[int]) -> list[JudgedCampaign]:
    return load(tx, any_of(campaigns.c.id, ids))

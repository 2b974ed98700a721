"""An obligation's ledger says how each of its quarters stands, and what its next verdict is held to.

A certified quarter stands as it was filed. Any other stands as its stored status says, unless a writer has
marked it or its time has come: then it is judged afresh. A ledger writes nothing, and needs a snapshot.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection, text

from fcc_models.notices import Notice, notice
from fcc_models.profiles import SMALLEST_SAMPLE
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns
from fcc_models.terms import Terms
from fcc_models.year import QuarterSummary
from fcc_workers.bulk import any_of
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance import filings, obligations
from fcc_workers.compliance.filings import Certification, Filing
from fcc_workers.compliance.obligations import Enrolled, Obligation
from fcc_workers.compliance.places import sample_size
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.summary import summarize
from fcc_workers.compliance.verdict import Verdict, judge_quarters

MAX_LAG = timedelta(minutes=3)  # Of the status of an open window, for a reader who asks for `recent`.

# The quarters that rows of `marks` and new rows of `result_counts` stand for.
# - A result also marks the quarters of the days beside its own, to allow for any time zone.
# - A campaign's first simulated result marks every quarter, as those without results then count as simulated.
# - A mark of every quarter brings a campaign's quarters along into an obligation that it has moved to.
MARKED = """
    SELECT DISTINCT own.obligation_id, coalesce(mark.quarter, s.quarter) AS quarter
    FROM (
        SELECT campaign_id, quarter FROM {marks}
        UNION SELECT campaign_id, to_char(day + shift, 'YYYY"Q"Q')
        FROM {counts}, (VALUES (-1), (1)) AS shifts (shift) WHERE NOT noticed
        UNION SELECT campaign_id, NULL FROM {counts} AS new WHERE simulated AND NOT noticed AND NOT EXISTS (
            SELECT FROM result_counts WHERE campaign_id = new.campaign_id AND simulated AND noticed)
    ) AS mark JOIN members own USING (campaign_id)
    LEFT JOIN members other ON mark.quarter IS NULL AND other.campaign_id = mark.campaign_id
    LEFT JOIN statuses s ON s.obligation_id = other.obligation_id
    WHERE coalesce(mark.quarter, s.quarter) BETWEEN '1971' AND '8999'
"""
_STATUSES = text(f"""
    SELECT obligation_id, quarter, s.marked IS NOT false OR m.quarter IS NOT NULL, judged_at, holds_until,
           coalesce(sample_size, 0), CASE WHEN starts_with(quarter, :year) THEN summary END
    FROM (SELECT * FROM statuses WHERE obligation_id = ANY(:ids)) AS s
    FULL JOIN ({MARKED.format(marks="marks", counts="result_counts")} AND own.obligation_id = ANY(:ids)) AS m
        USING (obligation_id, quarter)
""")


class StoredStatus(NamedTuple):
    marked: bool = True
    judged_at: datetime | None = None
    holds_until: datetime | None = None
    sample_size: int = 0
    summary_json: str | None = None

    def holds(self, now: datetime) -> bool:
        if self.marked or not self.judged_at:
            return False
        return self.judged_at <= now and (self.holds_until is None or now < self.holds_until)

    def is_recent(self, now: datetime) -> bool:
        """Whether it was made a moment ago in an open window, where a status holds for no time at all."""
        return bool(
            self.judged_at and self.holds_until == self.judged_at and now - MAX_LAG <= self.judged_at <= now
        )

    @property
    def summary(self) -> QuarterSummary | None:
        return QuarterSummary.model_validate_json(self.summary_json) if self.summary_json else None


class Subject(NamedTuple):
    """What a verdict or an export is of: some campaigns' quarters, and the terms that they are held to."""

    quarters: Sequence[CampaignQuarter]
    warnings: Sequence[Notice]
    terms: Terms
    ledger: "Ledger | None"  # None for a practice run, or for campaigns of several obligations.

    @property
    def is_whole(self) -> bool:
        return self.ledger is not None and not self.terms.left_out

    def judge(self, tx: Connection, now: datetime) -> Verdict:
        return judge_quarters(tx, self.quarters, now, self.warnings, self.terms)


@dataclass
class Ledger:
    tx: Connection
    now: datetime
    obligation: Obligation
    statuses: dict[str, StoredStatus]  # By quarter. Only those of the year that was opened have summaries.
    certifications: dict[str, Certification]
    _counted_sizes: dict[str, int] = field(default_factory=dict)

    @cached_property
    def campaigns(self) -> list[Enrolled]:
        return obligations.enrolled(self.tx, self.obligation)

    def filed(self, quarter: Quarter) -> Filing | None:
        """The quarter's certified filing."""
        certification = self.certifications.get(str(quarter))
        return certification.filing if certification else None

    def is_attested(self, quarter: Quarter) -> bool:
        return str(quarter) in self.certifications and not self.filed(quarter)

    def terms(self, quarter: Quarter) -> Terms:
        """Unless its size is stated, a quarter needs as many locations as any earlier one had."""
        earlier = (each for each in {*self.statuses, *self.certifications} if each < str(quarter))
        size = self.obligation.stated_size(quarter) or max([SMALLEST_SAMPLE, *map(self.sample_size, earlier)])
        return Terms(size, self.obligation.waiver, self.obligation.is_pre_testing(quarter))

    def sample_size(self, quarter: str) -> int:
        """Count the locations that a quarter had, if it has real results. No result is counted for this."""
        if (status := self.statuses.get(quarter, StoredStatus())).holds(self.now):
            return status.sample_size
        if quarter not in self._counted_sizes:
            self._counted_sizes[quarter] = self.count_sample(Quarter.parse(quarter))
        return self._counted_sizes[quarter]

    def count_sample(self, quarter: Quarter) -> int:
        if filing := self.filed(quarter):
            return 0 if filing.summary.simulated or filing.summary.rehearsal else filing.summary.sample_size
        terms = Terms(waiver=self.obligation.waiver)
        try:
            pool, _ = obligations.pool(self.tx, self.campaigns, Period(quarter), terms, self.now)
        except Refusal:
            return 0
        real = not any(each.simulated or terms.is_rehearsal(each.config) for each in pool)
        return sample_size(pool) if real and any(each.measured for each in pool) else 0

    def whole(self, period: Period) -> Subject:
        """Select all of the obligation in a quarter or a week. It has no campaigns if nothing is there."""
        self._refuse_if_partly_hidden(period.quarter)
        waiver = Terms(waiver=self.obligation.waiver)
        pool, warnings = obligations.pool(self.tx, self.campaigns, period, waiver, self.now)
        return Subject(pool, warnings, self.terms(period.quarter) if pool else waiver, self)

    def _refuse_if_partly_hidden(self, quarter: Quarter) -> None:
        """A client cannot see a campaign that changed study area, and a verdict without it would be wrong."""
        stored = (self.filed(quarter) or self.statuses.get(str(quarter), StoredStatus())).summary
        absent = set(stored.campaigns if stored else ()) - {each.campaign.name for each in self.campaigns}
        if absent and len(choose.load(self.tx, any_of(campaigns.c.name, absent))) < len(absent):
            raise Refusal("campaign_is_hidden", quarter=quarter)

    def summary(
        self, quarter: Quarter, *, recent: bool = False
    ) -> tuple[QuarterSummary | None, datetime | None]:
        """Say how a quarter stands, and with `recent` as of when, if that lags behind an open window."""
        if filing := self.filed(quarter):
            return filing.summary, None
        status = self.statuses.get(str(quarter), StoredStatus())
        stored = status.summary
        if status.holds(self.now) and not self._needs_another_size(quarter, stored):
            return stored, None
        if recent and stored and status.is_recent(self.now):
            return stored, status.judged_at
        return self.judge(quarter)[0], None

    def judge(self, quarter: Quarter) -> tuple[QuarterSummary | None, Verdict | None]:
        """Judge a quarter afresh. One that cannot be judged has no verdict, and a summary that says why."""
        try:
            subject = self.whole(Period(quarter))
            verdict = subject.judge(self.tx, self.now) if subject.quarters else None
        except Refusal as refusal:
            names = [each.campaign.name for each in self.campaigns if each.is_current]
            why = notice(
                "quarter_not_judged", quarter=quarter, obligation=str(self.obligation), why=refusal.notice
            )
            present = choose.possibly_in(self.tx, [each.campaign for each in self.campaigns], Period(quarter))
            rehearsal = all(each.only_rehearses for each in present if not each.retired)
            return QuarterSummary(campaigns=names, rehearsal=rehearsal, warnings=[why]), None
        return summarize(self.tx, verdict) if verdict else None, verdict

    def _needs_another_size(self, quarter: Quarter, stored: QuarterSummary | None) -> bool:
        """Whether a change to an earlier quarter has changed the sample that this one is held to."""
        return bool(stored and stored.sample_size_needed not in (0, self.terms(quarter).sample_size))


def ledgers(tx: Connection, some: Sequence[Obligation], year: int, now: datetime) -> list[Ledger]:
    """Open these obligations' ledgers at a year, with two queries for all of them."""
    ids = [obligation.id for obligation in some]
    statuses = defaultdict[int, dict[str, StoredStatus]](dict)
    certified = defaultdict[int, dict[str, Certification]](dict)
    for id, quarter, *status in tx.execute(_STATUSES, {"ids": ids, "year": str(year)}):
        statuses[id][quarter] = StoredStatus(*status)
    for (id, quarter), certification in filings.certifications(tx, ids).items():
        certified[id][quarter] = certification
    return [Ledger(tx, now, each, statuses[each.id], certified[each.id]) for each in some]


def ledger(tx: Connection, obligation: Obligation, year: int, now: datetime) -> Ledger:
    return ledgers(tx, [obligation], year, now)[0]


def mark(tx: Connection, obligation: Obligation, quarter: Quarter | None = None) -> None:
    """Have one of the obligation's quarters judged again, or all of them."""
    asked = {"id": obligation.id, "quarter": str(quarter) if quarter else None}
    tx.execute(
        text("INSERT INTO marks SELECT campaign_id, :quarter FROM members WHERE obligation_id = :id"), asked
    )

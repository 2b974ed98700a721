"""Put a quarter's verdict in brief, and say for how long that will hold."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from sqlalchemy import Connection

from fcc_models.quarter import Period
from fcc_models.reports import CLOCKS_MAY_DIFFER_BY
from fcc_models.verdict import grade_fields
from fcc_models.year import QuarterSummary
from fcc_workers.compliance.campaigns import JudgedCampaign
from fcc_workers.compliance.obligations import is_simulated
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.verdict import Verdict


def summarize(tx: Connection, verdict: Verdict) -> QuarterSummary:
    simulated = any(is_simulated(tx, each) for each in verdict.campaigns)
    real = not (simulated or verdict.rehearsal or verdict.practice)
    # A campaign that was created after its week makes nothing owed from before its creation.
    owed = [
        max(verdict.quarter, each.campaign.quarter_at(each.campaign.revisions[0].created_at))
        for each in verdict.campaigns
        if real and each.windows and not each.campaign.archived
    ]
    return QuarterSummary(
        campaigns=[each.name for each in verdict.campaigns],
        week=verdict.period.week_of,
        rules=verdict.config.rules,
        waiver=verdict.terms.waiver,
        simulated=simulated,
        practice=verdict.practice,
        rehearsal=verdict.rehearsal,
        outcome=verdict.judgement.outcome,
        outlook=verdict.outlook,
        **grade_fields(verdict.judgement.measured),
        counts=dict(verdict.in_tests),
        has_results=verdict.has_results,
        complete=verdict.complete,
        complete_weeks=verdict.complete_weeks,
        over=verdict.over,
        lacking=bool(verdict.lacking),
        can_be_whole=verdict.can_be_whole,
        sample_size=verdict.sample_size,
        sample_size_needed=verdict.terms.sample_size,
        owes_from=str(min(owed)) if owed else None,
        warnings=list(verdict.warnings),
    )


def holds_until(
    candidates: Iterable[JudgedCampaign], judged: Sequence[CampaignQuarter], period: Period, now: datetime
) -> datetime | None:
    """Return the first instant at which time alone may change a verdict: `now` while a window is open.

    `judged` are those of the candidates that the verdict is of.
    """

    def instants() -> Iterator[datetime]:
        for quarter in judged:
            yield from (window.starts_at for window in quarter.windows if window.ends_at > now)
            if quarter.last_result and quarter.last_result > now + CLOCKS_MAY_DIFFER_BY:
                yield quarter.last_result - CLOCKS_MAY_DIFFER_BY  # Until then, its week is not over.
            if not quarter.campaign.revisions[-1].config.schedule:  # It can use any evening not yet begun.
                yield from (hours.starts_at for hours in quarter.evenings.values() if hours.starts_at >= now)
        for campaign in candidates:  # A rehearsal's endless cron owes a window only once that has opened.
            span, timetable = campaign.span(period), campaign.revisions[-1].config.timetable
            window = timetable.window_after(max(now, span.starts_at))
            if window and window.starts_at < span.ends_at and not campaign.retired:
                yield window.starts_at

    return min((max(instant, now) for instant in instants()), default=None)

"""A quarter's verdict in brief: all that the year and the standing need of it, small enough to store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple, Self

from fcc_models.profiles import Profile, Rules
from fcc_models.quarter import Period
from fcc_models.reports import CLOCKS_MAY_DIFFER_BY
from fcc_models.verdict import Outcome, Outlook, shown
from fcc_models.year import QuarterCounts
from fcc_workers.compliance import differences
from fcc_workers.compliance.campaigns import JudgedCampaign
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.verdict import Verdict


class Member(NamedTuple):
    """One of the campaigns that were judged together."""

    id: int
    name: str
    study_area: str | None
    results: int


@dataclass(frozen=True)
class QuarterSummary:
    members: list[Member]
    download_mbps: float
    upload_mbps: float
    profile: Profile
    rules: Rules
    timezone: str
    simulated: bool
    practice: bool
    rehearsal: bool
    outcome: Outcome
    outlook: Outlook | None
    compliance: float | None
    complete_weeks: list[date]
    for_year: QuarterCounts
    warnings: list[str]
    as_of: datetime | None = None  # Set only if it is known to lag behind an open window.

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        config, judgement = verdict.config, verdict.judgement
        return cls(
            members=[Member(each.id, each.name, each.study_area, each.results) for each in verdict.campaigns],
            download_mbps=config.download_mbps,
            upload_mbps=config.upload_mbps,
            profile=config.profile,
            rules=config.rules,
            timezone=config.timezone,
            simulated=verdict.simulated,
            practice=verdict.practice,
            rehearsal=verdict.rehearsal,
            outcome=judgement.outcome,
            outlook=verdict.outlook,
            compliance=shown(judgement.measured.compliance),
            complete_weeks=verdict.complete_weeks,
            for_year=QuarterCounts(
                verdict.in_tests,
                verdict.complete,
                not (verdict.lacking or verdict.rehearsal),
                verdict.can_be_whole and not verdict.rehearsal,
                has_outlook=verdict.outlook is not None,
            ),
            warnings=[*(each.words() for each in verdict.warnings), *_own_rules(verdict)],
        )

    @property
    def slots(self) -> int:
        return sum(counts.expected for counts in self.for_year.counts.values())


def _own_rules(verdict: Verdict) -> Iterator[str]:
    """Warn of rules that are not the profile's, as a verdict in brief shows only the profile's name."""
    changed = [each.key for each in differences.overrides(verdict.campaigns[0])]
    if keys := ", ".join(key for key in changed if key.startswith("rules.")):
        yield f"{verdict.quarter} is judged by rules that are not its profile's: {keys}."


def holds_until(
    candidates: Iterable[JudgedCampaign], judged: Sequence[CampaignQuarter], period: Period, now: datetime
) -> datetime | None:
    """Return the first instant at which time alone may change a verdict: `now` while a window is open.

    `judged` are those of the candidates that have windows or results in the period so far.
    """

    def instants() -> Iterator[datetime]:
        for quarter in judged:
            yield from (window.starts_at for window in quarter.windows if window.ends_at > now)
            if quarter.last_result and quarter.last_result > now + CLOCKS_MAY_DIFFER_BY:
                yield quarter.last_result - CLOCKS_MAY_DIFFER_BY  # Its warning ends then.
            if not quarter.campaign.revisions[-1].config.schedule:  # It can use any evening not yet begun.
                yield from (hours.starts_at for hours in quarter.evenings.values() if hours.starts_at >= now)
        for campaign in candidates:  # A rehearsal's endless cron owes a window only once that has opened.
            span, timetable = campaign.span(period), campaign.revisions[-1].config.timetable
            window = timetable.window_after(max(now, span.starts_at))
            if window and window.starts_at < span.ends_at and not campaign.retired:
                yield window.starts_at

    return min((max(instant, now) for instant in instants()), default=None)

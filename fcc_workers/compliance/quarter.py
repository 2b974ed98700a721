"""One campaign's quarter, or a week of it: the windows that it expected, and the rules that judge it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from itertools import islice

from sqlalchemy import Connection, text

from fcc_models.causes import Timeline
from fcc_models.definition import CampaignConfig
from fcc_models.evenings import evening
from fcc_models.quarter import Period
from fcc_models.refusal import Refusal
from fcc_models.schedule import Span
from fcc_models.slots import (
    MICROSECOND,
    Revision,
    Window,
    expected_windows,
    is_rehearsal,
    scheduled_windows,
)
from fcc_workers.compliance import history
from fcc_workers.compliance.campaigns import IN_SPAN, JudgedCampaign
from fcc_workers.compliance.history import Absence
from fcc_workers.compliance.measured import measured_in

MAX_WINDOWS = 20_000

_ANY_THAT_COUNTS = text(f"""
    SELECT EXISTS (
        SELECT FROM results WHERE {IN_SPAN} AND revision = :revision AND status = 'ok'
          AND width_bucket(started_at, CAST(:filed AS timestamptz[])) % 2 = 1
          AND width_bucket(started_at, CAST(:hours AS timestamptz[])) % 2 = 1
          AND NOT (started_at >= :first_created_at AND started_at < :created_at))
""")


@dataclass(frozen=True)
class CampaignQuarter:
    campaign: JudgedCampaign
    period: Period
    span: Span  # No result outside it is read.
    judged_by: Revision  # Its tier, rules and time zone hold for every result.
    measured: Sequence[Revision]  # The revisions that have results in the period.
    windows: Sequence[Window]
    samples: Mapping[int, set[str]]  # The location ids of each revision that a window expects.
    without_device: Mapping[int, set[str]]  # The locations of each sample that have no device.
    timeline: Timeline
    scheduled: bool  # Whether a schedule has windows in the period. Results outside them are then left out.
    results: int = 0
    last_result: datetime | None = None  # When the latest result started.
    simulated: bool = False
    any_hour: bool = False  # Whether tests count outside the evening's hours, as a rehearsal's always do.
    replaced: Mapping[str, str] = field(default_factory=dict)  # For a location, the one whose place it took.
    absences: Sequence[Absence] = ()
    # Pooled campaigns that test the same locations. A result that two of them hold counts in the first.
    held_by: Sequence["CampaignQuarter"] = ()  # The campaigns ahead of this one in precedence.
    filled_by: Sequence["CampaignQuarter"] = ()  # The campaigns behind it, whose results fill its slots too.

    @property
    def id(self) -> int:
        return self.campaign.id

    @property
    def name(self) -> str:
        return self.campaign.name

    @property
    def practice(self) -> bool:
        return self.campaign.practice

    @property
    def config(self) -> CampaignConfig:
        return self.judged_by.config

    @property
    def sparse(self) -> bool:
        """Whether it is a rehearsal by its cadence."""
        return is_rehearsal(self.config)

    @property
    def has_windows_or_results(self) -> bool:
        return bool(self.windows or self.measured)

    @property
    def study_area(self) -> str | None:
        """The study area of the revision that judges the quarter, or else of the next that names one."""
        if self.campaign.archived:  # All of it is past, so an update can only be meant for the past.
            return self.campaign.revisions[-1].config.study_area
        from_then_on = self.campaign.revisions[self.judged_by.number - 1 :]
        return next((each.config.study_area for each in from_then_on if each.config.study_area), None)

    @property
    def inferred(self) -> bool:
        """Whether the windows were guessed from the results, as for an archive without a schedule."""
        return self.campaign.archived and not self.scheduled and bool(self.windows)

    @property
    def precedence(self) -> tuple[bool, int, str]:
        """Of pooled campaigns that hold the same result, the first in this order counts it and files it."""
        return self.campaign.archived, -self.results, self.name

    @cached_property
    def locations(self) -> set[str]:
        return set().union(*self.samples.values())

    @cached_property
    def evenings(self) -> dict[date, Span]:
        return {day: evening(day, self.config) for day in self.period.days()}

    @cached_property
    def hours(self) -> list[datetime]:
        """The starts and ends of the spans in which a test counts."""
        return list(self.span) if self.any_hour or self.sparse else _edges(self.evenings.values())

    @cached_property
    def exported(self) -> list[datetime]:
        """The starts and ends of the spans whose results are exported: the windows, or else the period."""
        return _edges(window.span for window in self.windows) if self.scheduled else list(self.span)


def campaign_quarter(
    tx: Connection, campaign: JudgedCampaign, period: Period, now: datetime
) -> CampaignQuarter:
    span = campaign.span(period)
    found, timeline = measured_in(tx, campaign, span), history.timeline(tx, campaign.id, span)
    measured = [campaign.revisions[number - 1] for number in found.revisions]

    planning = campaign.planning(period.quarter, has_results=bool(measured))
    life = _life(campaign, span, found.first_and_last or (), now)
    scheduled = list(islice(scheduled_windows(planning, span, life), MAX_WINDOWS + 1))
    if len(scheduled) > MAX_WINDOWS:
        raise Refusal("too_many_windows", campaign=campaign.name, limit=MAX_WINDOWS, period=period)
    inferred = history.inferred_windows(tx, campaign.id, span) if campaign.archived and not scheduled else []
    planned = scheduled or [Window.under(planning[0], each) for each in inferred]
    runs = [run._replace(starts_at=max(run.starts_at, span.starts_at)) for run in timeline.runs]
    windows = [_until(span.ends_at, window) for window in expected_windows(planning, runs, planned)]
    samples, without_device = history.samples(tx, campaign.id, windows)

    quarter = CampaignQuarter(
        campaign=campaign,
        period=period,
        span=span,
        judged_by=planning[windows[-1].samples[-1].revision - 1] if windows else planning[-1],
        measured=measured,
        windows=windows,
        samples=samples,
        without_device=without_device,
        timeline=timeline,
        scheduled=bool(scheduled),
        results=found.results,
        last_result=max(found.first_and_last or (), default=None),
        simulated=found.simulated,
    )
    judged_by = _judging_revision(tx, quarter, now)
    replaced = history.replaced(tx, campaign, period.quarter, judged_by.number)
    takeovers = history.takeovers(tx, campaign.id, replaced, span) if campaign.archived and replaced else ()
    return replace(quarter, judged_by=judged_by, replaced=replaced, absences=list(takeovers))


def results_in_quarter(tx: Connection, judged: CampaignQuarter) -> int:
    """Count the campaign's results in the whole quarter, also where only a week of it is judged."""
    return measured_in(tx, judged.campaign, judged.campaign.span(Period(judged.period.quarter))).results


def _judging_revision(tx: Connection, quarter: CampaignQuarter, now: datetime) -> Revision:
    """The latest revision with a result that counts, or else the planned one, unless a correction is later.

    A short trial run later in the quarter does not change the rules that judge the real week.
    """
    campaign, period = quarter.campaign, quarter.period
    if not campaign.revisions[1:]:
        return campaign.revisions[0]
    if period.week_of:  # A week is held to the tier and rules of its quarter.
        return campaign_quarter(tx, campaign, Period(period.quarter), now).judged_by
    ranked = sorted(quarter.measured, key=lambda each: (is_rehearsal(each.config), -each.number))
    found = next((each for each in ranked if _has_a_test(tx, quarter, each)), quarter.judged_by)
    return max([found, *campaign.corrections(period.quarter)], key=lambda revision: revision.number)


def _has_a_test(tx: Connection, quarter: CampaignQuarter, revision: Revision) -> bool:
    """Whether a revision has a result that counts by that revision's own rules.

    An ACS may send January's result again under April's revision. Such a result, from when only earlier
    revisions existed, must not bring April's tier into January.
    """
    own, first = replace(quarter, judged_by=revision), quarter.campaign.revisions[0]
    asked = {"revision": revision.number, "filed": own.exported, "hours": own.hours}
    before = {"first_created_at": first.created_at, "created_at": revision.created_at}
    return bool(tx.scalar(_ANY_THAT_COUNTS, quarter.campaign.within(quarter.span) | asked | before))


def _life(campaign: JudgedCampaign, span: Span, results: Sequence[datetime], now: datetime) -> Span:
    """When the campaign existed, for a cron that leaves out its bounds. `results` are results' starts."""
    first = campaign.revisions[0]
    if not campaign.archived:
        results = [*results, first.created_at, now]
    elif not is_rehearsal(first.config):
        return span
    return Span(min(results), max(results) + MICROSECOND) if results else Span(now, now)


def _until(end: datetime, window: Window) -> Window:
    """Cut off the part of a window that lies after the period's end."""
    samples = tuple(sample for sample in window.samples if sample.since < end)
    return window._replace(ends_at=min(window.ends_at, end), samples=samples)


def _edges(spans: Iterable[Span]) -> list[datetime]:
    return [edge for span in spans for edge in span]

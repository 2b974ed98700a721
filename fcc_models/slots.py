"""Which slots a campaign should have filled, for which locations, and when: a pure function of its
revisions and activations.

A slot is one period of the cadence, for one location and kind of test, counted from its window's opening.
A window takes its bounds and its cadence from the revision that it opened under, whatever ran in it.
Its sample is that revision's too, until an activation in the window takes up a later revision.
A slot that such a change cuts belongs to the locations that are in the sample when it ends.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise, takewhile
from typing import NamedTuple, Self

from fcc_models.definition import CampaignConfig
from fcc_models.fields import zone
from fcc_models.profiles import CADENCE, Cadence
from fcc_models.reports import Kind
from fcc_models.schedule import Span

MICROSECOND = timedelta(microseconds=1)  # The shortest time that Python and PostgreSQL can tell apart.


def is_rehearsal(config: CampaignConfig) -> bool:
    """Whether tests are sparser or windows shorter than the profile's, so that it can never make its week.

    Where the rules' own evening is shorter than the profile's window, a window of that length is enough.
    """
    cadence = config.cadence
    return (
        cadence.latency_every_seconds > CADENCE.latency_every_seconds
        or cadence.speed_every_seconds > CADENCE.speed_every_seconds
        or cadence.window_seconds < min(CADENCE.window_seconds, config.rules.evening_seconds)
    )


def period(cadence: Cadence, kind: Kind) -> timedelta:
    """The length of one slot of this kind of test."""
    seconds = cadence.latency_every_seconds if kind == "latency" else cadence.speed_every_seconds
    return timedelta(seconds=seconds)


@dataclass(frozen=True)
class Slots:
    """One kind's slots in a window, numbered from 0 at its opening. Its end may cut the last one short."""

    opens_at: datetime
    ends_at: datetime
    period: timedelta

    @classmethod
    def of_run(cls, config: CampaignConfig, kind: Kind, run: Span) -> Self:
        """The slots that an activation fills. One that joins an open window counts from that opening."""
        return cls(config.timetable.window_of(run).starts_at, run.ends_at, period(config.cadence, kind))

    @property
    def total(self) -> int:
        return -((self.opens_at - self.ends_at) // self.period)

    def number_at(self, instant: datetime) -> int:
        """The number of the slot that holds this instant."""
        return (instant - self.opens_at) // self.period

    def start(self, number: int) -> datetime:
        return self.opens_at + number * self.period

    def end(self, number: int) -> datetime:
        return min(self.start(number + 1), self.ends_at)

    def start_at(self, instant: datetime) -> datetime:
        """When the slot that holds this instant starts."""
        return self.start(self.number_at(instant))

    def end_at(self, instant: datetime) -> datetime:
        """When the slot that holds this instant ends."""
        return self.end(self.number_at(instant))

    def ended_by(self, instant: datetime) -> int:
        """How many slots have ended by this instant, which is also the number of the first that has not."""
        return self.total if instant >= self.ends_at else max(0, self.number_at(instant))


class Revision(NamedTuple):
    number: int
    created_at: datetime
    config: CampaignConfig
    corrects: str | None = None  # The past quarter, such as 2027Q1, that it was asked to apply to.


class Run(NamedTuple):
    """An activation that fell due: it was sent to the ACS, or its window was missed."""

    revision: int
    starts_at: datetime
    ends_at: datetime
    missed: bool = False
    started_at: datetime | None = None  # When the ACS said that it had begun.
    over_at: datetime | None = None  # When it was stopped, failed or completed.
    error: str | None = None  # The ACS's words, if it failed the activation.


class Sample(NamedTuple):
    """From this instant on, a window expects the locations of this revision."""

    since: datetime
    revision: int


class Stretch(NamedTuple):
    """Consecutive slots of one kind, all expected of each location of one revision."""

    slots: Slots
    revision: int


class Window(NamedTuple):
    starts_at: datetime
    ends_at: datetime
    timezone: str
    cadence: Cadence
    rehearsal: bool
    samples: tuple[Sample, ...]  # In order, the first from the opening.

    @classmethod
    def under(cls, revision: Revision, span: Span) -> Self:
        """A window that opens under this revision."""
        config, sample = revision.config, Sample(span.starts_at, revision.number)
        return cls(*span, config.timezone, config.cadence, is_rehearsal(config), (sample,))

    @property
    def span(self) -> Span:
        return Span(self.starts_at, self.ends_at)

    @property
    def evening(self) -> date:
        return self.starts_at.astimezone(zone(self.timezone)).date()

    def slots(self, kind: Kind) -> Slots:
        return Slots(self.starts_at, self.ends_at, period(self.cadence, kind))

    def stretches(self, kind: Kind, cuts: Iterable[int] = ()) -> Iterator[Stretch]:
        """All its slots of a kind, divided where the sample changes and before each slot in `cuts`."""
        slots = self.slots(kind)
        revision_from = {slots.ended_by(since): revision for since, revision in self.samples}
        revision = revision_from[0]
        for first, following in pairwise(sorted({*revision_from, *cuts, slots.total})):
            revision = revision_from.get(first, revision)
            yield Stretch(Slots(slots.start(first), slots.end(following - 1), slots.period), revision)


def scheduled_windows(revisions: Sequence[Revision], span: Span, life: Span) -> Iterator[Window]:
    """The schedules' windows that open in the span, each under the revision in force at its opening.

    `life` is when the campaign existed. It stands in for the first revision's missing `from`, and for a
    rehearsal's missing `until`.
    """
    covered = span.starts_at
    for revision, following in pairwise([*revisions, None]):
        assert revision is not None
        if not (schedule := revision.config.schedule):
            continue
        since, until = span
        if revision is not revisions[0]:
            since = max(since, revision.created_at)
        elif schedule.cron and not schedule.from_:
            since = max(since, life.starts_at)
        if following:
            until = min(until, following.created_at)
        if schedule.cron and not schedule.until and is_rehearsal(revision.config):
            until = min(until, life.ends_at)
        if until <= span.starts_at:  # Most revisions of a campaign that has run for years.
            continue
        for window in _opening_before(until, revision.config.timetable.windows(since)):
            # A window that was open during an update stays with the revision that it opened under.
            if window.starts_at >= min(covered, since):
                covered = window.ends_at
                yield Window.under(revision, window)


def expected_windows(
    revisions: Sequence[Revision], runs: Sequence[Run], scheduled: Sequence[Window]
) -> list[Window]:
    """The scheduled windows and those opened by hand, in order, with the samples that runs took up in them.

    A run is a window of its own if its revision has no schedule, or if no window is scheduled at all.
    One that ends with an earlier run has resumed that run's window. `runs` are in the order of their starts.
    """
    by_number = {revision.number: revision for revision in revisions}
    by_hand = {
        run.ends_at: Window.under(by_number[run.revision], Span(run.starts_at, run.ends_at))
        for run in reversed(runs)
        if not (scheduled and by_number[run.revision].config.schedule)
    }
    windows = []
    for window in _without_overlap([*scheduled, *reversed(by_hand.values())]):
        samples = list(window.samples)
        for run in runs_starting_in(window, runs):
            # A late tick may start a run with a revision that is younger than the run's planned start.
            since = max(run.starts_at, by_number[run.revision].created_at)
            if run.revision > samples[-1].revision and not run.missed and since < window.ends_at:
                samples.append(Sample(since, run.revision))
        windows.append(window._replace(samples=tuple(samples)))
    return windows


def window_at(revisions: Sequence[Revision], runs: Sequence[Run], instant: datetime) -> Window | None:
    """The window that is open at this instant. A run outside the schedule counts as one, to be watched."""
    runs = [run for run in runs if run.starts_at <= instant]
    opened = [window for revision in revisions if (window := revision.config.timetable.open_window(instant))]
    span = Span(min((window.starts_at for window in opened), default=instant), instant + MICROSECOND)
    scheduled = [window for window in scheduled_windows(revisions, span, span) if instant < window.ends_at]
    windows = expected_windows(revisions, runs, scheduled)
    return windows[-1] if windows and instant < windows[-1].ends_at else None


def runs_starting_in(window: Window, runs: Sequence[Run]) -> Sequence[Run]:
    """Pick from runs, which are in the order of their starts, those that start while the window is open."""
    first, last = (bisect_left(runs, edge, key=lambda run: run.starts_at) for edge in window.span)
    return runs[first:last]


def _opening_before(until: datetime, windows: Iterator[Span]) -> Iterator[Span]:
    return takewhile(lambda window: window.starts_at < until, windows)


def _without_overlap(windows: Iterable[Window]) -> list[Window]:
    """Sort windows, and end each no later than the next opens, so that no slot is expected twice."""
    ordered = sorted(windows, key=lambda window: window.starts_at)
    cut = [one._replace(ends_at=min(one.ends_at, other.starts_at)) for one, other in pairwise(ordered)]
    return [window for window in cut + ordered[-1:] if window.starts_at < window.ends_at]

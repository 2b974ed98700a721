"""What a campaign should have measured: each window under the revision in force then, whatever ran."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise, takewhile
from typing import NamedTuple

from fcc_models.definition import Terms
from fcc_models.fields import zone
from fcc_models.profiles import CADENCE, Cadence
from fcc_models.quarter import Quarter, at_hour
from fcc_models.reports import Kind
from fcc_models.schedule import Span

HOUR = 3600


class Revision(NamedTuple):
    number: int
    created_at: datetime
    terms: Terms


class Window(NamedTuple):
    starts_at: datetime
    ends_at: datetime
    revision: Revision

    @property
    def evening(self) -> date:
        return self.starts_at.astimezone(zone(self.revision.terms.timezone)).date()

    def period(self, kind: Kind) -> int:
        cadence = self.revision.terms.cadence
        return cadence.latency_every_seconds if kind == "latency" else cadence.speed_every_seconds

    def hours(self, kind: Kind) -> Iterator[tuple[int, range]]:
        """Each hour from the opening in which slots start, with their numbers. The last may be cut short."""
        period, first = self.period(kind), 0
        count = -((self.starts_at - self.ends_at) // timedelta(seconds=period))
        while first < count:
            hour = first * period // HOUR
            following = min(count, -(-(hour + 1) * HOUR // period))
            yield hour, range(first, following)
            first = following

    def has_ended(self, kind: Kind, slots: range, now: datetime) -> int:
        """How many of these slots."""
        ended = (now - self.starts_at) // timedelta(seconds=self.period(kind))
        return len(slots) if now >= self.ends_at else len(range(slots.start, min(slots.stop, ended)))


def is_standard(cadence: Cadence) -> bool:
    """Whether this is the profile's cadence. How long a speed test lasts changes no slot."""
    return cadence.model_copy(update={"speed_test_seconds": CADENCE.speed_test_seconds}) == CADENCE


def evening(day: date, terms: Terms) -> Span:
    hours = terms.rules.evening_from_hour, terms.rules.evening_until_hour
    return Span(*(at_hour(day, hour, terms.timezone) for hour in hours))


def scheduled(revisions: Sequence[Revision], quarter: Span, life: Span) -> Iterator[Window]:
    """The windows that open in the quarter. `life` stands in for the bounds that a cron leaves out."""
    covered = quarter.starts_at
    for revision, following in pairwise([*revisions, None]):
        assert revision is not None
        if not (schedule := revision.terms.schedule):
            continue
        since, until = quarter
        if revision.number > 1:
            since = max(since, revision.created_at)
        elif schedule.cron and not schedule.from_:
            since = max(since, life.starts_at)
        if following:
            until = min(until, following.created_at)
        if schedule.cron and not schedule.until and not is_standard(revision.terms.cadence):
            until = min(until, life.ends_at)
        for span in _opening_before(until, revision.terms.timetable.windows(since)):
            # A window that was open during an update stays with the revision that it opened under.
            if span.starts_at >= min(covered, since):
                covered = span.ends_at
                yield Window(span.starts_at, min(span.ends_at, quarter.ends_at), revision)


def _opening_before(until: datetime, spans: Iterator[Span]) -> Iterator[Span]:
    return takewhile(lambda span: span.starts_at < until, spans)


def weeks_around(days: Iterable[date], revision: Revision, quarter: Quarter) -> Iterator[Window]:
    """For an archive with no schedule: a full week from each evening with results that none covers yet."""
    all_days, week = quarter.days(), list[date]()
    for day in sorted(days):
        if day not in week:
            week = all_days[all_days.index(day) :][: revision.terms.rules.evenings]
            yield from (Window(*evening(each, revision.terms), revision) for each in week)


def without_overlap(windows: Iterable[Window]) -> list[Window]:
    """In order, each ending no later than the next opens, so that no slot is expected twice."""
    ordered = sorted(windows, key=lambda window: window.starts_at)
    cut = [one._replace(ends_at=min(one.ends_at, other.starts_at)) for one, other in pairwise(ordered)]
    return [window for window in cut + ordered[-1:] if window.starts_at < window.ends_at]


def whole_evenings(windows: Sequence[Window], terms: Terms, quarter: Quarter) -> int:
    """How many evenings the windows cover. One started by hand may lack less than a latency slot."""
    slack, count = timedelta(seconds=terms.cadence.latency_every_seconds), 0
    for day in quarter.days():
        starts, ends = evening(day, terms)
        overlaps = (min(ends, window.ends_at) - max(starts, window.starts_at) for window in windows)
        count += sum((part for part in overlaps if part > timedelta()), slack) > ends - starts
    return count

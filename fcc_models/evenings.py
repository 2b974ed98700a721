"""The evenings of a week: the local hours in which tests count, and how many of them windows cover."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise

from fcc_models.definition import CampaignConfig
from fcc_models.profiles import CADENCE
from fcc_models.quarter import at_hour
from fcc_models.schedule import Span
from fcc_models.slots import Revision, Window

# An evening that is started by hand is a little late. It is still whole if it lacks less than one ping.
_SLACK = timedelta(seconds=CADENCE.latency_every_seconds)


def evening(day: date, config: CampaignConfig) -> Span:
    """The hours of this day in which tests count."""
    hours = config.rules.evening_from_hour, config.rules.evening_until_hour
    return Span(*(at_hour(day, hour, config.timezone) for hour in hours))


def days_span(revisions: Sequence[Revision], first_day: date, day_after: date) -> Span:
    """When these days, such as a quarter's, start and end for a campaign. No later update moves either."""
    return Span(_midnight_before(first_day, revisions), _midnight_before(day_after, revisions))


def _midnight_before(day: date, revisions: Sequence[Revision]) -> datetime:
    """Midnight in the time zone that the campaign had when the evening before this day began."""
    config = revisions[0].config
    for revision in revisions[1:]:
        changes_zone = revision.config.timezone != config.timezone
        if changes_zone and revision.created_at > evening(day - timedelta(days=1), config).starts_at:
            break
        config = revision.config
    return at_hour(day, 0, config.timezone)


def whole_evenings(
    evenings: Mapping[date, Span], windows: Sequence[Window], revisions: Collection[int]
) -> set[date]:
    """The evenings that windows cover from end to end for a location that is in these revisions' samples.

    A window at a rehearsal's cadence covers nothing.
    """
    expected = []
    for window in windows:
        edges = pairwise([*(sample.since for sample in window.samples), window.ends_at])
        for sample, span in zip(window.samples, edges, strict=True):
            if sample.revision in revisions and not window.rehearsal:
                expected.append(Span(*span))
    return {day for day, hours in evenings.items() if _uncovered(hours, expected) < _SLACK}


def has_consecutive(days: Collection[date], length: int) -> bool:
    """Whether these days include a run of `length` consecutive days."""
    return any(all(first + timedelta(days=n) in days for n in range(length)) for first in days)


def _uncovered(hours: Span, spans: Sequence[Span]) -> timedelta:
    """How much of these hours lies in none of the spans, which are in order and do not overlap."""
    left = hours.ends_at - hours.starts_at
    for span in spans[bisect_right(spans, hours.starts_at, key=lambda span: span.ends_at) :]:
        if span.starts_at >= hours.ends_at:
            break
        left -= min(span.ends_at, hours.ends_at) - max(span.starts_at, hours.starts_at)
    return left

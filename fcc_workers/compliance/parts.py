"""Divides a campaign's quarter into the questions that the counting query answers."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence, Set
from datetime import date, datetime, timedelta
from typing import NamedTuple

from fcc_models.causes import NO_REPORT, by_first_slot
from fcc_models.profiles import SHORTEST_SPEED_TEST_SECONDS
from fcc_models.reports import Kind
from fcc_models.slots import Slots, Window
from fcc_models.verdict import KINDS
from fcc_workers.compliance.counting import Holder, Question
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.standards import threshold

HOUR = timedelta(hours=1)


class Part(NamedTuple):
    """A stretch of slots within one hour of a window, or all the time between two windows."""

    quarter: CampaignQuarter
    question: Question
    evening: date | None = None
    hour: datetime | None = None
    slots: int = 0
    sample: Set[str] = frozenset()  # The locations that are expected to fill them.
    cause: str = NO_REPORT  # Why a slot was lost that has no result at all.

    @property
    def filed(self) -> bool:
        """Whether this part's results count and are exported. Results between scheduled windows are not."""
        return self.hour is not None or not self.quarter.scheduled


def parts(quarter: CampaignQuarter, now: datetime) -> Iterator[Part]:
    """Divide the whole period, for each kind, so that a part has one hour, one sample and one cause."""
    ended_by = quarter.span.ends_at if quarter.campaign.archived else now
    for window in quarter.windows:
        changes = [] if quarter.campaign.archived else quarter.timeline.causes(window)
        for kind in KINDS:
            every = window.slots(kind)
            causes, cause = by_first_slot(changes, every), NO_REPORT
            for slots, revision in window.stretches(kind, [*_first_of_each_hour(every), *causes]):
                cause = causes.get(every.number_at(slots.opens_at), cause)
                question = _question(quarter, kind, slots, ended_by)
                hour = _hour_of(window, slots.opens_at)
                yield Part(
                    quarter, question, window.evening, hour, slots.total, quarter.samples[revision], cause
                )
    edges = [
        quarter.span.starts_at,
        *(edge for w in quarter.windows for edge in w.span),
        quarter.span.ends_at,
    ]
    for since, until in zip(edges[::2], edges[1::2], strict=True):
        if since < until:
            between = Slots(since, until, until - since)
            yield from (Part(quarter, _question(quarter, kind, between, since)) for kind in KINDS)


def _question(quarter: CampaignQuarter, kind: Kind, slots: Slots, now: datetime) -> Question:
    config, corrections = quarter.config, quarter.campaign.corrections(quarter.period.quarter)
    return Question.about([quarter.id], kind, slots, now)._replace(
        hours=_touching(slots, quarter.hours),
        held_by=[Holder(other.id, _touching(slots, other.filed)) for other in quarter.held_by] or None,
        filled_by=[other.id for other in quarter.filled_by if _within(slots, other.filed)] or None,
        threshold=threshold(config, kind),
        shortest_seconds=SHORTEST_SPEED_TEST_SECONDS[config.profile],
        advertised_percent=config.rules.advertised_limit_percent,
        corrected_by=corrections[-1].number if corrections else None,
    )


def _touching(slots: Slots, edges: Sequence[datetime]) -> Sequence[datetime]:
    """Of the starts and ends of some spans, keep those of the spans that touch these slots."""
    first, last = bisect_right(edges, slots.opens_at), bisect_right(edges, slots.ends_at)
    return edges[first - first % 2 : last + last % 2]


def _within(slots: Slots, edges: Sequence[datetime]) -> bool:
    """Whether these slots lie wholly in one of the spans with these starts and ends."""
    following = bisect_right(edges, slots.opens_at)
    return following % 2 == 1 and slots.ends_at <= edges[following]


def _hour_of(window: Window, instant: datetime) -> datetime:
    """The start of the hour that holds this instant. Hours are counted from the window's opening."""
    return instant - (instant - window.starts_at) % HOUR


def _first_of_each_hour(slots: Slots) -> Iterator[int]:
    """The number of the first slot that starts in each hour after the opening."""
    number = 0
    while number < slots.total:
        yield number
        next_hour = (number * slots.period // HOUR + 1) * HOUR
        number = -(-next_hour // slots.period)

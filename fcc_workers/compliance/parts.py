"""Divides a campaign's quarter into the questions that the counting query answers."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence, Set
from datetime import date, datetime, timedelta
from typing import NamedTuple

from fcc_models.causes import NO_REPORT, by_first_slot
from fcc_models.profiles import SHORTEST_SPEED_TEST_SECONDS, excuses_crosstalk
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
    without_device: Set[str] = frozenset()  # These locations lose theirs for that cause instead.


def parts(quarter: CampaignQuarter, now: datetime) -> Iterator[Part]:
    """Divide the whole period, for each kind, so that a part has one hour, one sample and one cause."""
    for window in quarter.windows:
        for kind in KINDS:
            yield from _parts_of_window(quarter, window, kind, now)
    edges = [
        quarter.span.starts_at,
        *(edge for w in quarter.windows for edge in w.span),
        quarter.span.ends_at,
    ]
    for since, until in zip(edges[::2], edges[1::2], strict=True):
        if since < until:
            between = Slots(since, until, until - since)
            for kind in KINDS:
                question = _question(quarter, kind, between, since)
                yield Part(quarter, question._replace(filed=not quarter.scheduled))


def _parts_of_window(quarter: CampaignQuarter, window: Window, kind: Kind, now: datetime) -> Iterator[Part]:
    every, archived = window.slots(kind), quarter.campaign.archived
    ended_by = window.ends_at if archived else now  # No result is still to come in an archive.
    causes = {} if archived else by_first_slot(quarter.timeline.causes(window), every)
    absences = [absence for absence in quarter.absences if absence.span.overlaps(window.span)]
    changes = (every.ended_by(edge) for absence in absences for edge in absence.span)
    cause = NO_REPORT
    for slots, revision in window.stretches(kind, [*_first_of_each_hour(every), *causes, *changes]):
        cause = causes.get(every.number_at(slots.opens_at), cause)
        # A slot that a change cuts belongs to the locations that are in the sample when the slot ends.
        absent = [
            each.locations for each in absences if each.span.starts_at < slots.end(0) <= each.span.ends_at
        ]
        sample = quarter.samples[revision].difference(*absent) if absent else quarter.samples[revision]
        question, hour = _question(quarter, kind, slots, ended_by), _hour_of(window, slots.opens_at)
        without_device = quarter.without_device.get(revision, frozenset[str]())
        yield Part(quarter, question, window.evening, hour, slots.total, sample, cause, without_device)


def _question(quarter: CampaignQuarter, kind: Kind, slots: Slots, now: datetime) -> Question:
    config, corrections = quarter.config, quarter.campaign.corrections(quarter.period.quarter)
    return Question.about([quarter.id], kind, slots, now)._replace(
        excusable=excuses_crosstalk(config.profile, kind),
        hours=_touching(slots, quarter.hours),
        held_by=[Holder(o.id, spans) for o in quarter.held_by if (spans := _touching(slots, o.exported))]
        or None,
        filled_by=[other.id for other in quarter.filled_by if _within(slots, other.exported)] or None,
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

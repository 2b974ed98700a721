"""Pooled campaigns that hold the same result, such as a week and the archive of its own export.

They evidently tested the same locations. So the first in order of precedence counts each result that both
hold, and expects each slot that both would. The results of either fill that slot.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from datetime import datetime
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, Row, text

from fcc_models.slots import Sample, Window
from fcc_workers.compliance.campaigns import IN_SPAN, spans_with_results
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.standards import MEASURE

_SAYS = f"CASE WHEN status = 'ok' THEN ARRAY[{MEASURE}, packets_received] END"

# For each location of a campaign: its results, those that the other files too, and those that then differ.
_SHARED = text(f"""
    SELECT location_id, count(*) AS results, count(held) AS shared,
           count(*) FILTER (WHERE ours <> theirs) AS differing
    FROM (SELECT *, {_SAYS} AS ours FROM results WHERE {IN_SPAN}) AS r
    LEFT JOIN LATERAL (
        SELECT true AS held, {_SAYS} AS theirs FROM results o
        WHERE (o.campaign_id, o.location_id, o.kind, o.started_at)
            = (:other, r.location_id, r.kind, r.started_at)
          AND width_bucket(r.started_at, CAST(:filed AS timestamptz[])) % 2 = 1
        LIMIT 1
    ) AS same ON true
    GROUP BY 1
""")


def pooled(tx: Connection, quarters: Sequence[CampaignQuarter]) -> tuple[list[CampaignQuarter], list[str]]:
    """Link the campaigns that hold the same result, and take from each the slots that another expects.

    Also returns a warning for each two whose copies of a test give different measurements.
    """
    done, warnings = list[CampaignQuarter](), []
    for quarter in sorted(quarters, key=attrgetter("precedence")):
        for first in done:
            locations = _shared(tx, first, quarter)
            if any(each.shared for each in locations):
                adding = {each.location_id for each in locations if each.shared < each.results}
                quarter = _without_slots_of(tx, first, quarter, adding)
            if differing := sum(each.differing for each in locations):
                warnings.append(
                    f"Tests for which {first.name} and {quarter.name} hold different measurements:"
                    f" {differing:,}. Those of {first.name} count: retire whichever campaign is wrong."
                )
        done.append(quarter)
    by_id = {
        first.id: replace(first, filled_by=[each for each in done if first.id in _ids(each.held_by)])
        for first in done
    }
    return [by_id[quarter.id] for quarter in quarters], warnings


def _shared(tx: Connection, first: CampaignQuarter, quarter: CampaignQuarter) -> Sequence[Row[Any]]:
    """Compare a campaign's results with those of `first`, unless the two can have none in common."""
    apart = first.windows and quarter.windows and first.locations.isdisjoint(quarter.locations)
    if apart or not (first.measured and quarter.measured):
        return []
    asked = {"campaign": quarter.id, "since": quarter.span.starts_at, "until": quarter.span.ends_at}
    return tx.execute(_SHARED, asked | {"other": first.id, "filed": first.filed}).all()


def _without_slots_of(
    tx: Connection, first: CampaignQuarter, quarter: CampaignQuarter, adding: Set[str]
) -> CampaignQuarter:
    """Leave a campaign only the slots that `first` does not expect.

    `adding` are its locations with results that `first` lacks. An inferred week expects no other of `first`.
    """
    windows = _up_to_last_results(tx, quarter) if quarter.inferred else quarter.windows
    copies = first.locations - adding if quarter.inferred else set()
    samples = dict(quarter.samples)

    def reduced(window: Window) -> Iterator[Sample]:
        # A rehearsal's sparser slots cannot stand in for those of a real week.
        theirs = [
            w for w in first.windows if w.span.overlaps(window.span) and w.rehearsal <= window.rehearsal
        ]
        changes = {sample.since for each in (window, *theirs) for sample in each.samples}
        changes |= {each.ends_at for each in theirs}
        for since in sorted(at for at in changes if window.starts_at <= at < window.ends_at):
            taken = _expected(first, theirs, since)
            if taken and quarter.campaign.archived:  # It cannot know when the sample changed.
                taken = first.locations
            number = -len(samples)  # Negative, so that no revision has it.
            samples[number] = set(_expected(quarter, [window], since)) - taken - copies
            yield Sample(since, number)

    windows = [window._replace(samples=tuple(reduced(window))) for window in windows]
    return replace(quarter, windows=windows, samples=samples, held_by=[*quarter.held_by, first])


def _up_to_last_results(tx: Connection, archive: CampaignQuarter) -> Sequence[Window]:
    """Drop the empty evenings that end each inferred week. Its archive may be only a week's last days."""
    windows, week = archive.windows, archive.config.rules.evenings
    with_results = spans_with_results(tx, archive.campaign, [window.span for window in windows])
    last = {index // week: index for index in with_results}
    return [window for index, window in enumerate(windows) if index <= last.get(index // week, index)]


def _expected(quarter: CampaignQuarter, windows: Sequence[Window], instant: datetime) -> Set[str]:
    """The locations that any of these windows of a campaign expects at this instant."""
    for window in windows:
        if window.starts_at <= instant < window.ends_at:
            return quarter.samples[[each.revision for each in window.samples if each.since <= instant][-1]]
    return frozenset()


def _ids(quarters: Sequence[CampaignQuarter]) -> set[int]:
    return {quarter.id for quarter in quarters}

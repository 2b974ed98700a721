"""The places of a sample, and the evenings that each has. Every place needs the whole week.

A place is one location, together with those that replaced it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import cache
from itertools import product
from typing import NamedTuple

from fcc_models.evenings import whole_evenings
from fcc_workers.compliance.parts import HOUR
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.tally import Cell


class Place(NamedTuple):
    campaign: str
    locations: tuple[str, ...]  # In the order in which they took the place.
    expected: set[date]  # The evenings of the windows that expect it.
    empty: set[date]  # Those of them in which it has filled no slot at all, and has none to come.
    whole: set[date]  # The evenings that windows cover from end to end while it is in the sample.
    with_results: set[date]  # Those of them from which it has results.
    planned: set[date]  # Those of them from which it has results, or has slots to come.
    by_hand: set[date]  # Without a schedule, the evenings that have not begun and could still be activated.

    def unplanned(self, needed: int) -> int:
        """Count the evenings that somebody must still activate, and can, for the place to have `needed`."""
        return max(0, min(needed - len(self.planned), len(self.by_hand - self.planned)))


def places(quarter: CampaignQuarter, cells: Iterable[Cell], now: datetime) -> Iterator[Place]:
    """Group a campaign's cells into places, and work out the evenings of each."""
    cells_of = defaultdict(list)
    for cell in cells:
        cells_of[cell.location_id].append(cell)

    @cache
    def covered(revisions: frozenset[int]) -> set[date]:
        return whole_evenings(quarter.evenings, quarter.windows, revisions)

    @cache
    def evening_of(hour: datetime | None) -> date | None:
        """The evening that this hour touches, if any."""
        if not hour:
            return None
        spans = quarter.evenings.items()
        return next((day for day, (starts, ends) in spans if starts < hour + HOUR and hour < ends), None)

    # Without a schedule, the latest sample can still be activated on every evening that has not begun.
    by_hand = not (quarter.campaign.archived or quarter.campaign.revisions[-1].config.schedule)
    ahead = {day for day, hours in quarter.evenings.items() if by_hand and hours.starts_at >= now}
    latest = max(quarter.samples, default=0)

    for locations in _successions(quarter, cells_of):
        revisions = frozenset(n for n, sample in quarter.samples.items() if not sample.isdisjoint(locations))
        whole, own = covered(revisions), [cell for location in locations for cell in cells_of[location]]
        to_come = {evening_of(cell.hour) for cell in own if cell.counts.to_come}
        expected = {cell.evening for cell in own if cell.evening and cell.counts.expected}
        filling = [cell for cell in own if cell.counts.missing < cell.counts.expected]
        filled = {cell.evening for cell in filling}
        hours = {cell.hour for cell in filling} | {cell.hour for cell in own if cell.counts.tests}
        measured = set(map(evening_of, hours))
        yield Place(
            quarter.name,
            locations,
            expected=expected,
            empty=expected - filled - {cell.evening for cell in own if cell.counts.to_come},
            whole=whole,
            with_results=whole & measured,
            planned=whole & (measured | to_come),
            by_hand=ahead if latest in revisions else set(),
        )


def with_shared_evenings(every: Sequence[Place], pool: Sequence[CampaignQuarter]) -> list[Place]:
    """Give each place the evenings that its locations have in campaigns that hold the same results."""
    linked = {each.name: [other.name for other in (*each.held_by, *each.filled_by)] for each in pool}
    place_of = {(place.campaign, location): place for place in every for location in place.locations}
    found = []
    for place in every:
        for key in product(linked[place.campaign], place.locations):
            if same := place_of.get(key):
                place = place._replace(
                    expected=place.expected | same.expected,
                    whole=place.whole | same.whole,
                    with_results=place.with_results | same.with_results,
                    planned=place.planned | same.planned,
                )
        found.append(place)
    return found


def _successions(quarter: CampaignQuarter, locations: Iterable[str]) -> list[tuple[str, ...]]:
    """Group locations into places. Two that were ever in the sample together are never one place."""
    place_of: dict[str, tuple[str, ...]] = {location: (location,) for location in locations}
    for newcomer, leaver in quarter.replaced.items():
        before, after = place_of.get(leaver), place_of.get(newcomer)
        if not before or not after or before == after:
            continue
        if all(sample.isdisjoint(before) or sample.isdisjoint(after) for sample in quarter.samples.values()):
            place_of |= dict.fromkeys(before + after, before + after)
    return sorted(set(place_of.values()))

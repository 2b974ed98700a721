"""The places of a sample, and what each has on each evening.

A place is one location together with those that replaced it, in whichever of the pooled campaigns.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from datetime import date, datetime
from functools import cache
from itertools import product
from typing import NamedTuple

from fcc_models.evenings import whole_evenings
from fcc_models.reports import Kind
from fcc_models.verdict import KINDS
from fcc_workers.compliance.parts import HOUR
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.tally import Cell

EveningKind = tuple[date, Kind]  # One kind of test on one evening, such as Thursday's downloads.


class Place(NamedTuple):
    campaign: str  # The one that tests it. Of several, the last.
    locations: tuple[str, ...]  # In the order in which they took the place.
    whole: set[date]  # The evenings that windows cover from end to end while the place is in the sample.
    by_hand: set[date]  # The evenings that a campaign without a schedule could still be activated on.
    owed: set[EveningKind]  # Where the place has slots.
    reported: set[EveningKind]  # Where it has any result, even a failed one.
    filled: set[EveningKind]  # Where it has a measured or excused slot.
    to_come: set[EveningKind]  # Where it has a slot that has not ended.

    @property
    def name(self) -> str:
        return " then ".join(self.locations)

    def unplanned(self, needed: int) -> int:
        """Count the evenings that somebody must still activate, and can, for the place to have `needed`."""
        return max(0, min(needed - len(self.whole), len(self.by_hand - self.whole)))

    def within(self, days: set[date]) -> "Place":
        """The place as it would be if only these evenings were judged."""
        wanted = set(product(days, KINDS))
        slots = (each & wanted for each in (self.owed, self.reported, self.filled, self.to_come))
        return Place(self.campaign, self.locations, self.whole & days, self.by_hand & days, *slots)


def sample_size(quarters: Sequence[CampaignQuarter]) -> int:
    """Count the places that these campaigns' windows expect. No result is read."""
    return len(_successions(quarters, {location for each in quarters for location in each.locations}))


def places(quarters: Sequence[CampaignQuarter], cells: Iterable[Cell], now: datetime) -> Iterator[Place]:
    """Group the cells into places, and work out the evenings of each."""
    by_name, cells_of = {each.name: each for each in quarters}, defaultdict(list)
    for cell in cells:
        cells_of[cell.location_id].append(cell)

    @cache
    def covered(campaign: str, revisions: frozenset[int]) -> set[date]:
        return whole_evenings(by_name[campaign].evenings, by_name[campaign].windows, revisions)

    @cache
    def evening_at(campaign: str, hour: datetime) -> date | None:
        evenings = by_name[campaign].evenings.items()
        return next((day for day, (starts, ends) in evenings if starts < hour + HOUR and hour < ends), None)

    ahead = {each.name: _evenings_ahead(each, now) for each in quarters}
    for locations in _successions(quarters, cells_of):
        own = [cell for location in locations for cell in cells_of[location]]
        place = Place(own[-1].campaign, locations, set(), set(), set(), set(), set(), set())
        for each in quarters:
            revisions = frozenset(n for n, sample in each.samples.items() if not sample.isdisjoint(locations))
            place.whole.update(covered(each.name, revisions))
            if max(each.samples, default=0) in revisions:
                place.by_hand.update(ahead[each.name])
        place.owed.update(product(place.whole, KINDS))
        for cell in own:
            if cell.hour and cell.counts.expected and (day := evening_at(cell.campaign, cell.hour)):
                _add(place, (day, cell.kind), cell)
        yield place


def _add(place: Place, key: EveningKind, cell: Cell) -> None:
    place.owed.add(key)
    if cell.reported:
        place.reported.add(key)
    if cell.counts.missing < cell.counts.expected:
        place.filled.add(key)
    if cell.counts.to_come:
        place.to_come.add(key)


def _evenings_ahead(quarter: CampaignQuarter, now: datetime) -> Set[date]:
    """The evenings that have not begun, if the campaign is one that is activated by hand."""
    if quarter.campaign.archived or quarter.campaign.revisions[-1].config.schedule:
        return set()
    return {day for day, hours in quarter.evenings.items() if hours.starts_at >= now}


def _successions(quarters: Sequence[CampaignQuarter], locations: Iterable[str]) -> list[tuple[str, ...]]:
    """Group locations into places. Two that were in the sample together are never one place.

    An archive's sample is no evidence of that, because it lists every location of its results.
    """
    place_of: dict[str, tuple[str, ...]] = {location: (location,) for location in locations}
    for quarter in quarters:
        samples = [] if quarter.campaign.archived else quarter.samples.values()
        for newcomer, leaver in quarter.replaced.items():
            before, after = place_of.get(leaver), place_of.get(newcomer)
            if not before or not after or before == after:
                continue
            if all(sample.isdisjoint(before) or sample.isdisjoint(after) for sample in samples):
                place_of |= dict.fromkeys(before + after, before + after)
    return sorted(set(place_of.values()))

"""What a week lacks before it can pass, be safe, or be exported unasked. docs/reference/rules.md says why.

Lost slots are no lack as long as each evening is accounted for: the worst case weighs them.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fcc_models.notices import Notice, few, notice
from fcc_models.verdict import KINDS
from fcc_workers.compliance.places import EveningKind, Place

AWAITED = notice("results_awaited")


class Lack(NamedTuple):
    what: Notice
    for_good: bool = True  # False if tests that are still to come can make up for it.


def lacking(places: Sequence[Place], evenings: int, sample_size: int, size_needed: int) -> list[Lack]:
    """List what these places lack of a week of so many evenings, with `size_needed` places in its sample."""
    found = [
        *_silent_evenings(places),
        *_never_measured(places),
        *_evenings_without_measurement(places),
        *_too_few_evenings(places, evenings),
    ]
    if sample_size < size_needed:
        found.append(Lack(notice("too_few_locations", count=sample_size, needed=size_needed)))
    return found or list(_still_awaited(places))


def _silent_evenings(places: Sequence[Place]) -> Iterator[Lack]:
    """A place has no result of some kind on an evening, not even a failed one."""
    gaps = [
        (place, evening, kinds)
        for place in places
        for evening, kinds in _by_evening(place.owed - place.reported - place.to_come).items()
    ]
    if gaps:
        place, evening, kinds = gaps[0]
        code = "silent_evening" if len(kinds) == len(KINDS) else "silent_kinds"
        gap = notice(code, location=place.name, evening=evening, kinds=kinds)
        yield Lack(notice("more_gaps", first=gap, more=len(gaps) - 1) if gaps[1:] else gap)


def _never_measured(places: Sequence[Place]) -> Iterator[Lack]:
    """Every test of some kind has failed to run at a place, all week."""
    for kind in KINDS:
        if names := [
            place.name
            for place in places
            if kind in _kinds(place.reported) - _kinds(place.filled | place.to_come)
        ]:
            yield Lack(notice("never_measured", kind=kind, locations=few(names), count=len(names)))


def _evenings_without_measurement(places: Sequence[Place]) -> Iterator[Lack]:
    """Every test of some kind has failed to run on an evening, at every place."""
    reported = {key for place in places for key in place.reported}
    possible = {key for place in places for key in place.filled | place.to_come}
    for evening, kinds in _by_evening(reported - possible).items():
        yield Lack(notice("evening_not_measured", evening=evening, kinds=kinds))


def _too_few_evenings(places: Sequence[Place], needed: int) -> Iterator[Lack]:
    short = [place for place in places if len(place.whole) < needed]
    if places and not short:
        return
    for_good = any(len(place.whole | place.by_hand) < needed for place in short)
    if len({len(place.whole) for place in places}) > 1:
        listed = few(f"{place.name} has {len(place.whole)}" for place in short)
        yield Lack(notice("locations_short_of_evenings", needed=needed, locations=listed), for_good)
    else:
        yield Lack(
            notice("too_few_evenings", count=len(short[0].whole) if short else 0, needed=needed), for_good
        )


def _still_awaited(places: Sequence[Place]) -> Iterator[Lack]:
    """One of the lacks above would arise if the slots to come were all lost."""
    owed, filled = set[EveningKind](), set[EveningKind]()
    for place in places:
        owed |= place.owed
        filled |= place.filled
    if owed - filled or any(p.owed - p.reported or _kinds(p.owed) - _kinds(p.filled) for p in places):
        yield Lack(AWAITED, for_good=False)


def _by_evening(keys: set[EveningKind]) -> dict[str, list[str]]:
    evenings = sorted({evening for evening, _ in keys})
    return {str(day): [kind for kind in KINDS if (day, kind) in keys] for day in evenings}


def _kinds(keys: Iterable[EveningKind]) -> set[str]:
    return {kind for _, kind in keys}

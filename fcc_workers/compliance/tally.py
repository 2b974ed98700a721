"""Sets a period's results against its slots, by location, kind and hour.

Every slot comes out as measured, excused for cross-talk, still to come, or lost with a cause.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from fcc_models.causes import NO_DEVICE
from fcc_models.refusal import Refusal
from fcc_models.reports import Kind
from fcc_models.verdict import KINDS, Counts, total
from fcc_workers.compliance import counting
from fcc_workers.compliance.counting import LocationCount
from fcc_workers.compliance.parts import Part, parts
from fcc_workers.compliance.quarter import CampaignQuarter

MAX_CELLS = 3_000_000  # Twice a week of the largest sample.
EXCLUDED = ("crosstalk", "not_run", "outside_hours", "outside_windows")  # Why a result is no test.
HELD_TWICE = "held_twice"  # Another campaign of the pool counts it.
DISPUTED = "disputed"  # The same, but that campaign's copy has another measurement.
_NOTHING = LocationCount(0, "", 0, 0, 0, None, 0, 0, 0, 0, None, 0, 0, 0, 0, 0)

Key = TypeVar("Key")
ByKind = dict[Kind, Counts]


class Cell(NamedTuple):
    """One location's slots of one kind, within an hour. Tests outside every window have no hour."""

    campaign: str
    location_id: str
    kind: Kind
    evening: date | None
    hour: datetime | None
    counts: Counts
    causes: Mapping[str, int]  # How many of its slots were lost for each cause.
    reported: bool  # Whether it has any result, even a failed one.
    since: datetime  # When its first slot starts.


@dataclass
class Results:
    """What became of one location's results of one kind."""

    counted: int = 0
    excluded: Counter[str] = field(default_factory=Counter)
    above_advertised: int = 0
    too_short: int = 0
    packets: int = 0  # The most that a ping sent.
    measures: int = 0
    measures_sum: float = 0

    @property
    def mean(self) -> float | None:
        """The mean Mbit/s or milliseconds of the results that count."""
        return self.measures_sum / self.measures if self.measures else None

    def add(self, other: "Results | LocationCount") -> None:
        self.counted += other.counted
        if other.excluded:
            self.excluded.update(other.excluded)
        self.above_advertised += other.above_advertised
        self.too_short += other.too_short
        self.packets = max(self.packets, other.packets)
        self.measures += other.measures
        self.measures_sum += other.measures_sum


@dataclass(frozen=True)
class Tally:
    cells: list[Cell]
    results: dict[tuple[str, str, Kind], Results]  # By campaign, location and kind.
    any_ended: bool  # Whether any slot has ended.

    def results_of(self, *kinds: Kind, campaign: str | None = None) -> Results:
        """Add up all locations' results of these kinds, in every campaign or in one."""
        summed = Results()
        for (name, _, kind), results in self.results.items():
            if kind in kinds and campaign in (None, name):
                summed.add(results)
        return summed

    def summed(self, key: Callable[[Cell], Key], only: Iterable[Cell] | None = None) -> dict[Key, ByKind]:
        """Add up all cells, or only these, that have the same key, each kind by itself."""
        groups: dict[Key, dict[Kind, list[Counts]]] = defaultdict(lambda: {kind: [] for kind in KINDS})
        for cell in self.cells if only is None else only:
            groups[key(cell)][cell.kind].append(cell.counts)
        return {key: {kind: total(group[kind]) for kind in KINDS} for key, group in groups.items()}

    @property
    def held_twice(self) -> int:
        excluded = self.results_of(*KINDS).excluded
        return excluded[HELD_TWICE] + excluded[DISPUTED]

    @property
    def all_causes(self) -> Counter[str]:
        return self.causes(lambda cell: None)[None]

    def causes(self, key: Callable[[Cell], Key]) -> dict[Key, Counter[str]]:
        """Count the lost slots by cause, for the cells that have the same key. Any other key has none."""
        found: dict[Key, Counter[str]] = defaultdict(Counter)
        for cell in self.cells:
            if cell.causes:
                found[key(cell)].update(cell.causes)
        return found


def tally(tx: Connection, quarters: Sequence[CampaignQuarter], now: datetime) -> Tally:
    """Count all these campaigns' results in one statement."""
    return tally_parts(tx, [part for quarter in quarters for part in _within_limit(parts(quarter, now))])


def tally_parts(tx: Connection, every: Sequence[Part], only: str | None = None) -> Tally:
    """Count these parts, at every location or `only` at one."""
    found: list[dict[str, LocationCount]] = [{} for _ in every]
    results: dict[tuple[str, str, Kind], Results] = defaultdict(Results)
    for row in counting.by_location(tx, [part.question for part in every], only):
        part = every[row.question]
        found[row.question][row.location_id] = row
        results[part.quarter.name, row.location_id, part.question.of_kind].add(row)

    cells = [
        cell
        for part, rows in zip(every, found, strict=True)
        for location in ([only] if only else sorted(rows.keys() | part.sample))
        if (cell := _cell(part, location, rows.get(location, _NOTHING)))
    ]
    return Tally(cells, dict(results), any(part.question.ended for part in every))


def _cell(part: Part, location: str, found: LocationCount) -> Cell | None:
    """Set a location's results against a part's slots. None if it has neither slots nor tests there."""
    question, causes = part.question, dict[str, int]()
    if location in part.sample:
        lost = question.ended - (found.filled - found.early)
        to_come = part.slots - found.filled - lost
        slots = part.slots, lost, to_come, found.excused
        counts = Counts(found.tests, found.passed, *slots, too_brief=found.too_brief)
        if lost:
            own = found.causes or []
            cause = NO_DEVICE if location in part.without_device else part.cause
            causes = Counter(own) + Counter({cause: lost - len(own)})
    elif found.tests:
        counts = Counts(found.tests, found.passed, too_brief=found.too_brief)
    else:
        return None
    key = part.quarter.name, location, question.of_kind, part.evening, part.hour
    return Cell(*key, counts, causes, found is not _NOTHING, question.since)


def _within_limit(every: Iterable[Part]) -> Iterator[Part]:
    cells = 0
    for part in every:
        if (cells := cells + len(part.sample)) > MAX_CELLS:
            raise Refusal("too_many_hours", campaign=part.quarter.name)
        yield part

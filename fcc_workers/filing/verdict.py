"""A quarter's verdict, with where its failures and its missing slots lie."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy import Connection

from fcc_models.definition import Terms
from fcc_models.expected import is_standard, whole_evenings
from fcc_models.quarter import Quarter
from fcc_models.reports import Kind
from fcc_models.verdict import KINDS, Counts, Grade, Judgement, judge, shown, total
from fcc_workers import db
from fcc_workers.filing import tally
from fcc_workers.filing.scope import Scope, scopes
from fcc_workers.filing.tally import APART, Cell, Tally

Key = TypeVar("Key")
ByKind = dict[Kind, Counts]


@dataclass(frozen=True)
class Verdict:
    scopes: Sequence[Scope]
    tally: Tally
    as_of: datetime

    @property
    def name(self) -> str:
        return ", ".join(scope.name for scope in self.scopes)

    @property
    def quarter(self) -> Quarter:
        return self.scopes[0].quarter

    @property
    def terms(self) -> Terms:
        return self.scopes[0].terms

    @property
    def simulated(self) -> bool:
        return any(scope.simulated for scope in self.scopes)

    @property
    def practice(self) -> bool:
        return any(scope.practice for scope in self.scopes)

    @cached_property
    def evenings(self) -> int | None:
        """The fewest whole evenings in a campaign's windows. None away from the profile's cadence."""
        standard = [scope for scope in self.scopes if is_standard(scope.terms.cadence)]
        return min((whole_evenings(s.windows, s.terms, s.quarter) for s in standard), default=None)

    @property
    def enough_evenings(self) -> bool:
        planned = all(scope.windows for scope in self.scopes)
        return planned and (self.evenings is None or self.evenings >= self.terms.rules.evenings)

    @cached_property
    def judgement(self) -> Judgement:
        counts = {kind: total(each[kind] for each in self.by_location.values()) for kind in KINDS}
        return judge(counts, self.terms.rules, enough_evenings=self.enough_evenings)

    @cached_property
    def by_location(self) -> dict[tuple[str, str], ByKind]:
        """By campaign and location."""
        return dict(sorted(self.summed(lambda cell: (cell.campaign, cell.location_id)).items()))

    @cached_property
    def by_evening(self) -> dict[date, ByKind]:
        found = self.summed(lambda cell: cell.evening)
        return {evening: found[evening] for evening in sorted(filter(None, found))}

    @cached_property
    def gaps(self) -> dict[tuple[str, str, date], ByKind]:
        """By campaign, location and evening, where a slot is missing."""
        found = self.summed(lambda cell: (cell.campaign, cell.location_id, cell.evening or date.min))
        return {key: found[key] for key in sorted(found) if total(found[key].values()).missing}

    def summed(self, key: Callable[[Cell], Key]) -> dict[Key, ByKind]:
        groups: dict[Key, dict[Kind, list[Counts]]] = defaultdict(lambda: {kind: [] for kind in KINDS})
        for cell in self.tally.cells:
            groups[key(cell)][cell.kind].append(cell.counts)
        return {key: {kind: total(group[kind]) for kind in KINDS} for key, group in groups.items()}

    def answer(self) -> dict[str, Any]:
        """What `fcc verdict --json` prints."""
        judgement, above = self.judgement, self.tally.above_advertised
        return {
            "campaign": self.name,
            "campaigns": [scope.name for scope in self.scopes],
            "quarter": str(self.quarter),
            "archived": all(scope.archived for scope in self.scopes),
            "simulated": self.simulated,
            "practice": self.practice,
            "outcome": judgement.outcome,
            **_grade(judgement.measured),
            "complete": judgement.complete,
            "evenings": self.evenings,
            "worst_case": _grade(judgement.worst_case),
            **{kind: self._standard(kind) for kind in KINDS},
            "locations": [
                {"campaign": campaign, "location_id": location}
                | {k: _counts(counts[k]) | {"above_advertised": above[campaign, location, k]} for k in KINDS}
                for (campaign, location), counts in self.by_location.items()
            ],
            "missing_slots": [
                {"campaign": campaign, "location_id": location, "evening": evening.isoformat()}
                | {kind: counts[kind].missing for kind in KINDS}
                for (campaign, location, evening), counts in self.gaps.items()
            ],
        }

    def _standard(self, kind: Kind) -> dict[str, Any]:
        standard, above = self.judgement.standards[kind], self.tally.above_advertised
        return _counts(standard.counts) | {
            "compliance": shown(standard.compliance),
            "can_still_fail": max(0, standard.spare(count_lost=False)),
            "out_of_reach": standard.out_of_reach,
            "worst_case": {
                "compliance": shown(standard.worst_case),
                "can_still_fail": max(0, standard.spare(count_lost=True)),
            },
            "not_counted": {reason: self.tally.apart[kind, reason] for reason in APART},
            "above_advertised": sum(count for key, count in above.items() if key[2] == kind),
        }


@contextmanager
def snapshot() -> Iterator[Connection]:
    """Results that arrive meanwhile stay out of sight, so that a verdict, its plots and its files agree."""
    with db.transaction(long=True) as tx:
        tx.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield tx


def verdict(
    tx: Connection, names: Sequence[str], quarter: Quarter | None = None, now: datetime | None = None
) -> Verdict:
    """Of these campaigns, pooled. Refuses an unknown name, and campaigns that cannot be pooled."""
    now, counted = now or db.now(tx), Tally()
    found = scopes(tx, names, quarter, now)
    for scope in found:
        tally.add(tx, counted, scope, now)
    return Verdict(found, counted, now)


def _grade(grade: Grade) -> dict[str, Any]:
    withheld = grade.withheld_percent
    return {
        "compliance": shown(grade.compliance),
        "level": grade.level,
        "withheld_percent": int(withheld) if withheld and withheld == int(withheld) else withheld,
    }


def _counts(counts: Counts) -> dict[str, Any]:
    return counts._asdict() | {"missing": counts.missing}

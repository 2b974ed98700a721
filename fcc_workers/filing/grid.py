"""The location-by-hour grid: where and when tests passed, failed or are missing."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from fcc_models.fields import zone
from fcc_models.reports import Kind
from fcc_models.verdict import Counts, total
from fcc_workers.filing.verdict import ByKind, Verdict
from fcc_workers.filing.wording import label

MAX_ROWS, MAX_HOURS = 500, 84
_SIGNS: dict[Kind, str] = {"download": "D", "upload": "U", "latency": "L"}


class Square(NamedTuple):
    state: str  # passed, failed, missing, patchy, deferred, to-come, or empty where no slot was expected.
    signs: str = ""  # Say what the colour says, for paper and for the colour-blind.
    detail: str = ""


@dataclass(frozen=True)
class Grid:
    days: list[tuple[str, list[datetime]]]  # The columns, in the first campaign's local time.
    rows: list[tuple[str, list[Square]]]
    cut: bool  # Whether locations or hours were left out.

    @property
    def hourly(self) -> bool:
        return not any(hour.minute or hour.second for _, hours in self.days for hour in hours)


def grid(verdict: Verdict) -> Grid:
    """A large campaign shows its latest hours, and the locations with most that is failed or lost."""
    found: dict[tuple[str, str], dict[datetime, ByKind]] = defaultdict(lambda: defaultdict(dict))
    for cell in verdict.tally.cells:
        if cell.hour:
            found[cell.campaign, cell.location_id][cell.hour][cell.kind] = cell.counts
    every = sorted({hour for hours in found.values() for hour in hours})
    measured = max(
        (cell.hour for cell in verdict.tally.cells if cell.hour and cell.counts.tests), default=None
    )
    until = max(MAX_HOURS, every.index(measured) + 1 if measured else 0)
    hours = every[until - MAX_HOURS : until]

    def trouble(key: tuple[str, str]) -> float:
        return sum((c.failed + c.lost) / max(1, c.tests + c.lost) for c in verdict.by_location[key].values())

    shares = {
        kind: standard.share.as_integer_ratio() for kind, standard in verdict.judgement.standards.items()
    }
    rows = [
        (label(verdict, *key), [_square(found[key].get(hour, {}), shares) for hour in hours])
        for key in sorted(sorted(found, key=trouble, reverse=True)[:MAX_ROWS])
    ]
    local = [hour.astimezone(zone(verdict.terms.timezone)) for hour in hours]
    days = [(day, list(group)) for day, group in groupby(local, lambda hour: f"{hour:%a %b} {hour.day}")]
    return Grid(days, rows, cut=len(found) > MAX_ROWS or len(every) > MAX_HOURS)


def _square(counts: ByKind, shares: dict[Kind, tuple[int, int]]) -> Square:
    """An hour fails when, taken alone, it falls short of a standard."""
    if not counts:
        return Square("empty")
    short = [k for k, each in counts.items() if each.passed * shares[k][1] < each.tests * shares[k][0]]
    hour = total(counts.values())
    detail = "; ".join(_detail(kind, each) for kind, each in counts.items() if each.failed or each.lost)
    if short:
        return Square("failed", "".join(_SIGNS[kind] for kind in short), detail)
    if hour.lost:
        return Square("patchy", "/", detail) if hour.tests else Square("missing", "X", detail)
    if hour.to_come:
        return Square("to-come", "", detail)
    return Square("passed", "", detail) if hour.tests else Square("deferred", "c")


def _detail(kind: Kind, counts: Counts) -> str:
    parts = {"failed": counts.failed, "lost": counts.lost}
    return f"{kind}: {', '.join(f'{count} {word}' for word, count in parts.items() if count)}"

"""The location-by-hour grid: where and when tests passed, failed or are missing, and why."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from itertools import groupby
from typing import NamedTuple

from fcc_models.fields import zone
from fcc_models.reports import Kind
from fcc_models.verdict import Counts, Standard, total
from fcc_workers.compliance.tally import ByKind
from fcc_workers.compliance.verdict import Verdict

MAX_ROWS, MAX_HOURS = 500, 168
HOURS_ON_A_PAGE = 42  # A week of evenings, which is as wide as paper is.
_SIGNS: dict[Kind, str] = {"download": "D", "upload": "U", "latency": "L"}


class Square(NamedTuple):
    state: str  # passed, failed, missing, patchy, deferred, to-come, or empty where nothing counts.
    signs: str = ""  # They say what the colour says, for paper and for the colour-blind.
    detail: str = ""
    counts: Counts = Counts()  # Of all kinds together.
    paused: bool = False  # Whether a pause cost it slots.
    hour: datetime | None = None  # When it starts, in its own campaign's time zone.


@dataclass(frozen=True)
class Grid:
    hours: list[datetime]  # The columns. Each location is placed by its own clock, whatever its time zone.
    rows: list[tuple[str, list[Square]]]
    cut: bool  # Whether locations or hours were left out.
    causes: Counter[str]  # Of all the lost slots.
    locations: dict[str, tuple[str, str]]  # The campaign and location id for each row's label.

    @property
    def days(self) -> list[tuple[str, list[datetime]]]:
        """The columns, grouped under their dates."""
        return [(day, list(hours)) for day, hours in groupby(self.hours, lambda h: f"{h:%a %b} {h.day}")]

    @property
    def hourly(self) -> bool:
        return not any(hour.minute or hour.second for hour in self.hours)

    def weeks(self) -> Iterator["Grid"]:
        """Divide the columns into grids that each fit on a page."""
        for first in range(0, len(self.hours), HOURS_ON_A_PAGE):
            part = slice(first, first + HOURS_ON_A_PAGE)
            yield replace(self, hours=self.hours[part], rows=[(name, row[part]) for name, row in self.rows])


def grid(verdict: Verdict, *, whole: bool = False) -> Grid:
    """Unless it is `whole`, a large grid shows its latest hours, and the locations that fail or lose most."""
    tally, standards = verdict.tally, verdict.judgement.standards
    zones, first = (
        {each.name: zone(each.config.timezone) for each in verdict.campaigns},
        verdict.config.timezone,
    )

    @cache
    def column(campaign: str, hour: datetime | None) -> datetime | None:
        """Give the instant at which the first campaign's clock shows what this one's shows at that hour."""
        return hour and hour.astimezone(zones[campaign]).replace(tzinfo=zone(first)).astimezone(UTC)

    def square(campaign: str, location: str, hour: datetime) -> Square:
        key, own = (campaign, location, hour), hour.astimezone(zone(first)).replace(tzinfo=zones[campaign])
        return _square(counts.get(key, {}), causes[key], standards, own)

    counts = tally.summed(lambda cell: (cell.campaign, cell.location_id, column(cell.campaign, cell.hour)))
    causes = tally.causes(lambda cell: (cell.campaign, cell.location_id, column(cell.campaign, cell.hour)))
    every_hour = sorted({hour for *_, hour in counts if hour})
    every_location = sorted({(campaign, location) for campaign, location, hour in counts if hour})

    def trouble(key: tuple[str, str]) -> float:
        return sum((c.failed + c.lost) / max(1, c.tests + c.lost) for c in verdict.by_location[key].values())

    hours, locations = every_hour, every_location
    if not whole:
        tested = [hour for (*_, hour), each in counts.items() if hour and total(each.values()).tests]
        hours = latest_hours(every_hour, tested)
        locations = sorted(sorted(every_location, key=trouble, reverse=True)[:MAX_ROWS])
    rows = [(verdict.label(*key), [square(*key, hour) for hour in hours]) for key in locations]
    return Grid(
        [hour.astimezone(zone(first)) for hour in hours],
        rows,
        cut=(hours, locations) != (every_hour, every_location),
        causes=tally.all_causes,
        locations={verdict.label(*key): key for key in locations},
    )


def latest_hours(hours: list[datetime], measured: Sequence[datetime]) -> list[datetime]:
    """Cut sorted hours down to the most that can be shown, keeping the last that has any test."""
    until = max(MAX_HOURS, hours.index(max(measured)) + 1 if measured else 0)
    return hours[until - MAX_HOURS : until]


def _square(
    counts: ByKind, causes: Counter[str], standards: Mapping[Kind, Standard], start: datetime
) -> Square:
    """An hour fails when, taken alone, it falls short of a standard."""
    hour = total(counts.values())
    details = [detail for kind, each in counts.items() if (detail := _detail(kind, each))]
    if causes:
        details.append(f"cause: {', '.join(cause for cause, _ in causes.most_common(3))}")
    if short := [kind for kind, each in counts.items() if each.failed and not standards[kind].met_by(each)]:
        state, signs = "failed", "".join(_SIGNS[kind] for kind in short) + ("/" if hour.lost else "")
    elif hour.lost:
        state, signs = ("patchy", "/") if hour.tests else ("missing", "X")
    elif hour.to_come:
        state, signs = "to-come", ""
    elif any(each.excused and not each.tests for each in counts.values()):
        state, signs = "deferred", "c"
    else:
        state, signs = "passed" if hour.tests else "empty", ""
    return Square(state, signs, "; ".join(details), hour, "paused" in causes, start)


def _detail(kind: Kind, counts: Counts) -> str:
    parts = {"failed": counts.failed, "lost": counts.lost, "put off for cross-talk": counts.excused}
    words = ", ".join(f"{count} {word}" for word, count in parts.items() if count)
    return words and f"{kind}: {words}"

"""Speed and latency through the evenings, hour by hour, against their thresholds.

This works out the figures, and templates/plot.html draws them. The drawing is placed in percent of its width,
so that its labels keep their size on a phone, which a plotting library's fixed picture would shrink.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from itertools import accumulate, groupby
from math import ceil, floor, log10
from typing import NamedTuple

from sqlalchemy import Connection, text

from fcc_models.fields import zone
from fcc_models.reports import Kind
from fcc_models.verdict import KINDS, exact, pass_percent
from fcc_workers.compliance.counting import EVERY_LOCATION, QUESTIONS, RESULTS, parameters
from fcc_workers.compliance.parts import parts
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.standards import MEASURE, TESTS, threshold
from fcc_workers.reporting.grid import latest_hours

MAX_LABELS = 7  # Along the time axis, which is as many as fit on a phone.

# How many tests of each question gave each speed or latency. A lost packet is a test that gave none.
_MEASURES = text(f"""
    SELECT number, measure, sum(answered), sum(tests)
    FROM {QUESTIONS} {EVERY_LOCATION}
    CROSS JOIN LATERAL (
        SELECT {MEASURE} AS measure, {TESTS} AS tests,
               CASE kind WHEN 'latency' THEN packets_received ELSE 1 END AS answered
        FROM ({RESULTS}) AS r WHERE excluded IS NULL OFFSET 0
    ) AS measured
    GROUP BY 1, 2
""")


class Measure(NamedTuple):
    value: float | None
    answered: int
    tests: int


class Spread(NamedTuple):
    """One hour's tests, of all a campaign's locations. A figure is None if too many packets were lost."""

    column: int
    low: float | None  # The 5th percentile of the tests that were answered, then the 50th and the 95th.
    median: float | None
    high: float | None
    deciding: float | None  # The test that just makes up the share that must pass, lost packets counted.
    tests: int
    lost: int


@dataclass(frozen=True)
class Plot:
    kind: Kind
    threshold: float
    pass_percent: float
    hours: Sequence[datetime]  # The columns, in local time. The days between evenings take no room.
    spreads: Sequence[Spread]

    def meets(self, value: float) -> bool:
        return value <= self.threshold if self.kind == "latency" else value >= self.threshold

    @property
    def levels(self) -> list[float]:
        """Round values for the vertical axis, from 0 to above everything that is drawn."""
        highest = max(self.threshold, *(max(each.high or 0, each.deciding or 0) for each in self.spreads))
        power = 10.0 ** floor(log10(highest / 4))
        step = next(power * factor for factor in (1, 2, 5, 10) if 4 * power * factor >= highest)
        return [step * n for n in range(floor(highest / step) + 2)]

    @property
    def most_lost_percent(self) -> int:
        """The top of the scale for lost packets. It is at least 10%, so that a stray one looks small."""
        return max(10, *(ceil(100 * each.lost / each.tests) for each in self.spreads))

    @property
    def labels(self) -> list[tuple[int, str]]:
        """The columns at which days start, with their dates. Within a single day, the hours."""
        starts = [next(day) for _, day in groupby(enumerate(self.hours), lambda each: each[1].date())]
        labels = [(column, f"{hour:%b} {hour.day}") for column, hour in starts]
        if len(labels) == 1:
            labels = [(n, f"{hour:%H:%M:%S}".removesuffix(":00")) for n, hour in enumerate(self.hours)]
        return labels[:: ceil(len(labels) / MAX_LABELS)]


def plots(tx: Connection, quarter: CampaignQuarter, now: datetime) -> Iterator[Plot]:
    """Yield a plot for each kind of test that has results in the campaign's windows."""
    hourly = [(part.hour, part.question) for part in parts(quarter, now) if part.hour]
    found: dict[tuple[Kind, datetime], list[Measure]] = defaultdict(list)
    for number, *measure in tx.execute(_MEASURES, parameters([question for _, question in hourly])).all():
        hour, question = hourly[number]
        found[question.of_kind, hour].append(Measure(*measure))
    hours = latest_hours(sorted({hour for hour, _ in hourly}), [hour for _, hour in found])
    local_hours = [hour.astimezone(zone(quarter.config.timezone)) for hour in hours]
    for kind in KINDS:
        needed = pass_percent(quarter.config.rules, kind)
        measured = [(column, found[kind, hour]) for column, hour in enumerate(hours) if (kind, hour) in found]
        if spreads := [_spread(kind, column, measures, exact(needed) / 100) for column, measures in measured]:
            yield Plot(kind, threshold(quarter.config, kind), needed, local_hours, spreads)


def _spread(kind: Kind, column: int, measures: Sequence[Measure], share: Fraction) -> Spread:
    rising = sorted(each for each in measures if each.answered)
    up_to = list(accumulate(each.answered for each in rising))
    tests, answered = sum(each.tests for each in measures), sum(each.answered for each in rising)
    percentiles = [bisect_left(up_to, answered * fraction) for fraction in (0.05, 0.5, 0.95)]
    deciding = (
        bisect_left(up_to, tests * share) if kind == "latency" else bisect_right(up_to, tests * (1 - share))
    )
    low, median, high, decides = (
        rising[n].value if n < len(rising) else None for n in (*percentiles, deciding)
    )
    return Spread(column, low, median, high, decides, tests, tests - answered)

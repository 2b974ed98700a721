"""Why one location fails: its quarter in sentences, as plots of single tests, and as runs of lost slots."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from statistics import median
from typing import NamedTuple

from fcc_models.causes import NO_DEVICE, NO_REPORT, Cause
from fcc_models.reports import Kind
from fcc_models.verdict import KINDS, pass_percent
from fcc_workers.compliance.parts import HOUR
from fcc_workers.compliance.standards import threshold
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.reporting.location_results import LocationQuarter, LostSlot
from fcc_workers.reporting.plots import Plot, Spread
from fcc_workers.reporting.tables import UNITS
from fcc_workers.reporting.wording import figure

MAX_CAUSES = 5

# What to do about each cause of a lost slot, or of a failed preflight, that has a usual cure.
_REMEDIES: dict[str, str] = {
    Cause.OFFLINE: "Check the router's power and line, and its way to the ACS, or a box's to `fcc serve`.",
    Cause.UNKNOWN_DEVICE: "Correct its serial number, register the router with the ACS, or add the box.",
    Cause.UNSUPPORTED: "Mend what its reason names: a target, a box's limits, or a router's firmware.",
    Cause.DEVICE_ERROR: "Check that the router can reach the test server.",
    Cause.TIMED_OUT: "The router may have rebooted in mid-test, or the line is far slower than expected.",
    Cause.NONSENSE: "The router's figures cannot be true. Update its firmware, or swap it.",
    Cause.ACS_UNREACHABLE: "Check that the ACS is running, and that this server can reach it.",
    Cause.NOT_TRIED: "The fault lies with the probe workers or their limits, not with this subscriber.",
    Cause.LINE_BUSY: "Another test had its line. Check that no other campaign tests it at the same time.",
    NO_DEVICE: "Give the location a router that can run the tests, or a test box.",
    "paused": "The whole campaign was paused.",
    "stopped": "The whole campaign was stopped.",
    "not activated": "Nobody had activated the campaign.",
    NO_REPORT: "Check in the ACS that it knows this router, and ran its tests.",
}


class LocationNote(NamedTuple):
    falls_short: bool  # Of a standard. Otherwise it tells of lost slots.
    text: str


class LostRun(NamedTuple):
    """Slots of one kind that were lost one after another, for one cause."""

    first: LostSlot
    ends_at: datetime
    slots: int


class Scatter(NamedTuple):
    """Single tests over time. Each x is a number of hours from the plot's left edge."""

    axes: Plot
    unit: str
    met: list[tuple[float, float]]
    short: list[tuple[float, float]]
    unanswered: list[float]  # Pings, which fail without having a latency.
    lost: list[tuple[float, float]]  # From and to.


def findings(verdict: Verdict, found: LocationQuarter) -> Iterator[LocationNote]:
    """Name each standard that the location's own tests miss, and then why its slots were lost."""
    for kind, standard in verdict.judgement.standards.items():
        if standard.met_by(counts := standard.counts):
            continue
        unit, needed = UNITS[kind], pass_percent(verdict.config.rules, kind)
        limit = threshold(verdict.config, kind)
        missed = "were lost or took over" if kind == "latency" else "were below"
        words = (
            f"{kind.title()} falls short: {counts.failed:,} of {counts.tests:,} tests {missed}"
            f" {limit:g} {unit}, and {needed:g}% must meet that."
        )
        counted = (each for each in found.results if each.kind == kind and not each.excluded)
        if measures := [each.measure for each in counted if each.measure is not None]:
            words += f" The median is {figure(median(measures), kind, limit):,} {unit}."
        yield LocationNote(True, words)
    for cause, count in verdict.tally.all_causes.most_common(MAX_CAUSES):
        slots = "1 slot was" if count == 1 else f"{count:,} slots were"
        yield LocationNote(False, f"{slots} lost: {cause.removesuffix('.')}. {remedy(cause)}".strip())


def remedy(cause: str | None) -> str:
    """Say what to do about a cause such as "offline", if we know."""
    return _REMEDIES.get(cause or "", "")


def lost_runs(lost: Sequence[LostSlot]) -> list[LostRun]:
    """Join the slots that follow one another, so that an evening offline takes three rows and not 372."""
    runs: list[LostRun] = []
    for slot in sorted(lost, key=lambda slot: slot.kind):
        last = runs[-1] if runs else None
        if last and last.ends_at == slot.starts_at and last.first[2:] == slot[2:]:
            runs[-1] = LostRun(last.first, slot.ends_at, last.slots + 1)
        else:
            runs.append(LostRun(slot, slot.ends_at, 1))
    return sorted(runs, key=lambda run: (run.first.starts_at, run.first.kind))


def scatters(verdict: Verdict, found: LocationQuarter, hours: Sequence[datetime]) -> Iterator[Scatter]:
    """Plot each kind that has a test or a lost slot in these hours. The days between them take no room."""
    for kind in KINDS if hours else ():
        scatter = _scatter(verdict, found, hours, kind)
        if scatter.met or scatter.short or scatter.unanswered or scatter.lost:
            yield scatter


def _scatter(verdict: Verdict, found: LocationQuarter, hours: Sequence[datetime], kind: Kind) -> Scatter:
    starts = [hour.timestamp() for hour in hours]
    seconds = min(HOUR.total_seconds(), verdict.config.cadence.window_seconds)

    def x(instant: datetime) -> float | None:
        column = bisect_right(starts, instant.timestamp()) - 1
        within = (instant.timestamp() - starts[column]) / seconds
        return column + within if column >= 0 and within < 1 else None

    tests = [
        (at, each)
        for each in found.results
        if each.kind == kind and not each.excluded and (at := x(each.started_at)) is not None
    ]
    dots = [(at, each.measure, each.met) for at, each in tests if each.measure is not None]
    highest = max((measure for _, measure, _ in dots), default=0)
    limit, needed = threshold(verdict.config, kind), pass_percent(verdict.config.rules, kind)
    return Scatter(
        Plot(kind, limit, needed, hours, [Spread(0, None, None, highest, None, len(tests), 0)]),
        UNITS[kind],
        met=[(at, measure) for at, measure, met in dots if met],
        short=[(at, measure) for at, measure, met in dots if not met],
        unanswered=[at for at, each in tests if each.measure is None],
        lost=[
            (at, at + (slot.ends_at - slot.starts_at).total_seconds() / seconds)
            for slot in found.lost
            if slot.kind == kind and (at := x(slot.starts_at)) is not None
        ],
    )

"""Measures the engine beside other job queues, and prints medians, ranges and ratios.

    uv run --group peers python -m benchmarks.engine [MEASURE ...] [--rounds N]

The measures take turns, so that a noisy minute costs each of them one round and not one of them all three.
"""

import argparse
import os
import sys
from collections.abc import Callable
from importlib import import_module
from statistics import median
from typing import Any

from benchmarks.engine import idle, ours, probing
from benchmarks.engine.ours import Figures
from benchmarks.engine.peers.race import Peer, jobs_per_second
from benchmarks.engine.rig import Rig, throw_away_rig

JOBS = 10_000


def _peer(module: str) -> Any:
    """Imported late: a peer reads the rig's URLs, and need not be installed unless it is measured."""
    return import_module(f"benchmarks.engine.peers.{module}")


def _race(title: str, peer: Callable[[], Peer]) -> Callable[[Rig], Figures]:
    return lambda rig: {f"{title}, /s": jobs_per_second(rig, peer(), JOBS)}


MEASURES: dict[str, Callable[[Rig], Figures]] = {
    "burst": lambda rig: ours.burst(rig, JOBS),
    "celery": _race("Celery", lambda: _peer("plain_celery").PEER),
    "procrastinate": _race("Procrastinate", lambda: _peer("with_procrastinate").PEER),
    "dbos": _race("DBOS", lambda: _peer("with_dbos").PEER),
    "pgqueuer": _race("PGQueuer", lambda: _peer("with_pgqueuer").peer(10)),
    "pgqueuer-batched": _race("PGQueuer, batch 100", lambda: _peer("with_pgqueuer").peer(100)),
    "big-burst": lambda rig: ours.burst(rig, 10 * JOBS),
    "stop": ours.stop_when_idle,
    "stops-in-a-row": ours.stops_in_a_row,
    "stop-in-burst": lambda rig: ours.stop_in_a_burst(rig, JOBS),
    "requests": ours.requests,
    "celery-answers": lambda rig: {
        "Celery, answered, /s": _peer("plain_celery").answers_per_second(rig, ours.REQUESTS)
    },
    "ingest": ours.ingest,
    "idle": idle.idle_tick,
    "prober": lambda rig: probing.first_minutes(rig, 20_000),
}
ON_REQUEST: dict[str, Callable[[Rig], Figures]] = {"steady": lambda rig: probing.half_an_hour(rig, 5_000)}

BURST = f"fcc-workers, {JOBS:,} due, /s"
RATIOS = [
    *(
        (BURST, f"{peer}, /s")
        for peer in ("Celery", "Procrastinate", "DBOS", "PGQueuer", "PGQueuer, batch 100")
    ),
    (f"fcc-workers, {10 * JOBS:,} due, /s", BURST),
    ("fcc-workers, requests answered, /s", "Celery, answered, /s"),
    ("Idle tick, long past, ms", "Idle tick, empty database, ms"),
]


def _shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.engine")
    known, usual = MEASURES | ON_REQUEST, " ".join(MEASURES)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"steady, or by default: {usual}")
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    if unknown := set(asked.measures) - set(known):
        parser.error(f"no measure is named {unknown.pop()}")

    found: dict[str, list[float]] = {}
    with throw_away_rig() as rig:
        for name in (asked.measures or [*MEASURES]) * asked.rounds:
            figures = known[name](rig)
            print(name, {title: _shown(value) for title, value in figures.items()}, file=sys.stderr)
            for title, value in figures.items():
                found.setdefault(title, []).append(value)

    print(f"\nOn {os.cpu_count()} cores.\n\n| Measure | Median | Range |\n|---|---|---|")
    for title, values in found.items():
        print(f"| {title} | {_shown(median(values))} | {_shown(min(values))} to {_shown(max(values))} |")
    print("\n| Median of | Over that of | Ratio |\n|---|---|---|")
    for above, below in RATIOS:
        if above in found and below in found:
            print(f"| {above} | {below} | {median(found[above]) / median(found[below]):.2f} |")


main()

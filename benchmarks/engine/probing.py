"""The prober on simulated devices at the FCC's cadence, in campaigns of fifty locations."""

import time
from itertools import cycle

from sqlalchemy import text

from benchmarks.engine import system
from benchmarks.engine.ours import Figures, memory
from benchmarks.engine.rig import Rig
from benchmarks.engine.system import System
from fcc_workers import db

# An offline device was tried in time too. Any other failure, or no result, is a slot that we lost.
TRIED = text("""
    SELECT count(*) FROM results JOIN activations a ON a.id = activation_id
    JOIN campaigns c ON c.id = a.campaign_id AND c.name LIKE 'probed-%'
    WHERE kind = 'latency' AND results.started_at < a.starts_at + :minutes * interval '1 minute'
        AND (status = 'ok' OR detail LIKE 'offline%')
""")


def first_minutes(rig: Rig, locations: int, minutes: int = 3) -> Figures:
    """The busiest of an hour, because its speed tests begin then too."""
    with system.started(rig, "simulated") as ours:
        system.schedule(system.create("probed", locations // 50, 50))
        time.sleep(60 * minutes + 5)
        return {**_lost(locations, minutes), **memory(ours)}


def half_an_hour(rig: Rig, locations: int) -> Figures:
    """With a stream of requests beside it. Growth counts from the fifth minute, when the caches are warm."""
    with system.started(rig, "simulated") as ours:
        system.schedule(system.create("probed", locations // 50, 50))
        steered = system.create("steered", 100)
        _steer(ours, steered, minutes=5)
        warm = _resident(ours)
        _steer(ours, steered, minutes=25)
        growth = max(now - warm[pid] for pid, now in _resident(ours).items())
        return {**_lost(locations, 30), "Most growth in 25 minutes, MB": growth, **memory(ours)}


def _steer(ours: System, names: list[str], minutes: int) -> None:
    until = time.monotonic() + 60 * minutes + 5
    for name in cycle(names):
        if time.monotonic() > until:
            return
        for task in ("activate", "stop"):
            assert ours.send(task, campaign=name).get(timeout=60)["ok"]
            time.sleep(0.2)


def _resident(ours: System) -> dict[int, float]:
    return system.megabytes(ours.processes, "VmRSS")


def _lost(locations: int, minutes: int) -> Figures:
    with db.transaction() as tx:
        tried = tx.execute(TRIED, {"minutes": minutes}).scalar_one()
    return {
        f"Prober, {locations:,} locations, pings lost of {locations * minutes:,}": locations * minutes - tried
    }

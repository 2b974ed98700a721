"""Our measures. Each runs once on an empty database, and returns its figures by name."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from statistics import median, quantiles

from celery.result import ResultSet

from benchmarks.engine import system
from benchmarks.engine.rig import Rig, held
from benchmarks.engine.system import System
from fcc_models.api.reports import MAX_REPORTS

Figures = dict[str, float]
MEMORY = "Largest process, MB"
REQUESTS = 2_000


def burst(rig: Rig, count: int) -> Figures:
    with system.started(rig) as ours:
        began = _make_due(rig, ours, count)
        came = ours.acs.came["ACTIVATE"]
        ours.acs.wait_until(lambda: len(came) == count)
        return {f"fcc-workers, {count:,} due, /s": count / (max(came.values()) - began), **memory(ours)}


def stop_when_idle(rig: Rig) -> Figures:
    with system.started(rig) as ours:
        took = []
        for name in _running(ours, 200):
            time.sleep(0.15)
            took.append(_stop(ours, name))
        p99 = quantiles(took, n=100)[98]
        return {"Stop when idle, median, ms": median(took), "Stop when idle, p99, ms": p99, **memory(ours)}


def stops_in_a_row(rig: Rig) -> Figures:
    """Each is sent as soon as the ACS has the last."""
    with system.started(rig) as ours:
        took = [_stop(ours, name) for name in _running(ours, 200)]
        p99 = quantiles(took, n=100)[98]
        return {"Stops in a row, median, ms": median(took), "Stops in a row, p99, ms": p99}


def stop_in_a_burst(rig: Rig, count: int) -> Figures:
    """One stop after another, for as long as the burst lasts."""
    with system.started(rig) as ours:
        names, came = _running(ours, 500), ours.acs.came["ACTIVATE"]
        _make_due(rig, ours, count)
        took = [_stop(ours, name) for name in names if len(came) < len(names) + count]
        return {"Stop in a burst, median, ms": median(took), "Stop in a burst, slowest, ms": max(took)}


def requests(rig: Rig) -> Figures:
    """Each writes a command, and those are being delivered on the same cores meanwhile."""
    with system.started(rig) as ours:
        names = system.create("asked", REQUESTS // 2)
        rig.settle()
        began = time.monotonic()
        for task in ("activate", "stop"):
            answers = ResultSet([ours.send(task, campaign=name) for name in names]).join_native(timeout=600)
            assert all(answer["command_published"] for answer in answers)
        return {"fcc-workers, requests answered, /s": REQUESTS / (time.monotonic() - began), **memory(ours)}


def ingest(rig: Rig) -> Figures:
    """Fifty locations' pings, in full lists."""
    with system.started(rig) as ours:
        (name,) = _running(ours, 1, locations=50)
        first, host = datetime.now(UTC) - timedelta(days=3), "speed.example.net"
        same = {"type": "result", "activation_id": ours.acs.activations[name], "status": "ok", "target": host}
        ping = {"kind": "latency", "latency_ms": 23.4, "packets_sent": 1, "packets_received": 1}
        reports = [
            {**same, **ping, "location_id": f"{n}", "started_at": (first + timedelta(minutes=m)).isoformat()}
            for m in range(4_000)
            for n in range(50)
        ]
        rig.settle()
        began, starts = time.monotonic(), range(0, len(reports), MAX_REPORTS)
        sent = [ours.send("report", reports=reports[start : start + MAX_REPORTS]) for start in starts]
        assert sum(answer.get(timeout=600)["accepted"] for answer in sent) == len(reports)
        return {"Results ingested, /s": len(reports) / (time.monotonic() - began), **memory(ours)}


def _make_due(rig: Rig, ours: System, count: int) -> float:
    """Returns when beat was let go, which then ticks at once."""
    names = system.create("due", count)
    with held([ours.beat]):
        time.sleep(1)  # For its last ticks to pass, and its next to fall due.
        system.schedule(names)
        rig.settle()
    return time.monotonic()


def _running(ours: System, count: int, locations: int = 1) -> Sequence[str]:
    names = system.create("running", count, locations)
    system.schedule(names)
    ours.acs.wait_until(lambda: len(ours.acs.came["ACTIVATE"]) == count)
    ours.send("status", campaign=names[0]).get(timeout=60)  # The client connects.
    return names


def _stop(ours: System, name: str) -> float:
    """Milliseconds from the client's send until the ACS has the STOP."""
    began, came = time.monotonic(), ours.acs.came["STOP"]
    ours.send("stop", campaign=name).get(timeout=60)
    ours.acs.wait_until(lambda: name in came)
    return 1000 * (came[name] - began)


def memory(ours: System) -> Figures:
    return {MEMORY: max(system.megabytes(ours.processes).values())}

"""Compare what the GenieACS soak stored with what its routers and its test server recorded."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import Any

from sqlalchemy import Row, select

from fcc_models.tables import activations, campaigns, failures, results
from fcc_workers import db
from tests.support.genieacs.router import Router

CAMPAIGN = "soak"
SPEED_TOLERANCE = 0.05
Slot = tuple[str, str, int]  # A router's serial number, a kind of test, and the slot's number.
Promises = dict[str, int]  # How often each thing happened that never may.


@dataclass(frozen=True)
class Fleet:
    free: Sequence[Router]  # Their WAN is free, and their LAN is busy.
    busy: Sequence[Router]  # Their WAN is busy.
    offline: Sequence[Router]

    @property
    def routers(self) -> list[Router]:
        return [*self.free, *self.busy, *self.offline]


def activation(campaign: str) -> Row[Any]:
    with db.transaction() as tx:
        return tx.execute(select(activations).join(campaigns, _named(activations, campaign))).one()


def _results(campaign: str) -> Sequence[Row[Any]]:
    with db.transaction() as tx:
        return tx.execute(select(results).join(campaigns, _named(results, campaign))).all()


def _named(table: Any, campaign: str) -> Any:
    return (campaigns.c.id == table.c.campaign_id) & (campaigns.c.name == campaign)


def report(fleet: Fleet, ready: set[str], practice: str, seconds: int) -> bool:
    """Print the figures, and return whether every promise was kept."""
    print(f"ready in preflight: {len(ready)} of {len(fleet.routers)}")
    rows = _results(practice)
    print(f"\npractice: {sum(row.status == 'ok' for row in rows)} of {len(rows)} results are ok")
    _print_unexpected(fleet, rows)
    broken = {f"practice: {name}": count for name, count in _check_values(fleet, rows).items()}
    print(f"\n{seconds / 60:g} minutes:")
    rows = _results(CAMPAIGN)
    broken |= _check_slots(fleet, ready, rows, seconds) | _check_values(fleet, rows)
    broken |= _check_lengths(rows) | _check_runs(fleet)
    online = {router.serial for router in (*fleet.free, *fleet.busy)}
    broken["routers that preflight misjudged"] = len(ready ^ online)
    print("load average over 1, 5 and 15 minutes: {:.1f}, {:.1f}, {:.1f}\n".format(*os.getloadavg()))
    for name, count in broken.items():
        print(f"{name}: {count}")
    return not any(broken.values())


def _print_unexpected(fleet: Fleet, rows: Sequence[Row[Any]]) -> None:
    """List the results of online routers that failed or carry a remark."""
    offline = {router.serial for router in fleet.offline}
    odd = (row for row in rows if row.detail and row.status != "crosstalk" and row.location_id not in offline)
    for line, count in sorted(Counter(f"{r.location_id} {r.kind}: {r.detail}" for r in odd).items()):
        print(f"    {count} {line}")


def _check_slots(fleet: Fleet, ready: set[str], rows: Sequence[Row[Any]], seconds: int) -> Promises:
    """Each slot has one result, of the sort that its router should give, and one test at the most."""
    began = activation(CAMPAIGN).starts_at.timestamp()
    periods = {"latency": 60, "download": seconds, "upload": seconds}

    def slot(serial: str, kind: str, instant: float) -> Slot:
        return serial, kind, int((instant - began) // periods[kind])

    def outcomes(routers: Sequence[Router], *kinds: str) -> Counter[str]:
        slots = ((r.serial, k, n) for r in routers for k in kinds for n in range(seconds // periods[k]))
        return Counter(found.get(each, "no result") for each in slots)

    found = {
        slot(row.location_id, row.kind, row.started_at.timestamp()): (
            row.cause if row.status == "failed" else row.status
        )
        for row in rows
    }
    runs = [(r.serial, run) for r in fleet.routers for run in r.runs if run.began >= began]
    tests = Counter(slot(serial, run.kind, run.began) for serial, run in runs)
    free, busy = ([router for router in some if router.serial in ready] for some in (fleet.free, fleet.busy))
    measurable = outcomes(free, *periods) + outcomes(busy, "latency")
    deferred, away = outcomes(busy, "download", "upload"), outcomes(fleet.offline, *periods)
    print(f"ready routers' slots that are ok: {measurable['ok']} of {measurable.total()}")
    _print_unexpected(fleet, rows)
    speeds = outcomes(free, "download", "upload")
    print(f"speed slots with a busy WAN: {dict(deferred)}")
    print(f"speed slots with a busy LAN: {dict(speeds)}")
    print(f"offline routers' slots: {dict(away)}")
    print(f"tests run: {len(runs)}, of which {sum(run.aborted.is_set() for _, run in runs)} were aborted")
    return {
        "slots lost beyond one in a hundred": max(0, ceil(measurable.total() * 0.99) - measurable["ok"]),
        # Each stands for one shape on one line, and pings would hide its loss in the share above.
        "speed slots with only a busy LAN that are not ok": speeds.total() - speeds["ok"],
        "slots with a busy WAN that are not cross-talk": deferred.total() - deferred["crosstalk"],
        "speed tests with cross-talk unchecked": sum(r.status == "ok" and bool(r.detail) for r in rows),
        "offline slots that do not say so": away.total() - away["offline"],
        "slots in which a router ran a test twice": sum(count > 1 for count in tests.values()),
        "slots with two results": len(rows) - len(found),
    }


def _check_values(fleet: Fleet, rows: Sequence[Row[Any]]) -> Promises:
    """Each stored speed is what the test server saw, and each latency is what the router truly measured."""
    routers = {router.serial: router for router in fleet.routers}
    from_server, from_line, wrong_pings = [], [], 0
    for row in (row for row in rows if row.status == "ok"):
        router, started = routers[row.location_id], row.started_at.timestamp()
        records = router.runs if row.kind == "latency" else router.network.seen(router)
        record = min((r for r in records if r.kind == row.kind), key=lambda r: abs(r.began - started))
        if row.kind == "latency":
            wrong_pings += abs(row.latency_ms - record.milliseconds) > 1
            continue
        mbps = row.bytes * 8 / _seconds(row) / 1e6
        from_server.append(abs(mbps / record.mbps - 1))
        from_line.append(abs(mbps / router.mbps - 1))  # Too few connections would show only here.
        if max(from_server[-1], from_line[-1]) > SPEED_TOLERANCE:
            figures = f"stored {mbps:.3f}, seen {record.mbps:.3f} Mbit/s, in {_seconds(row):.1f} s"
            print(f"    {row.location_id} {row.kind}: {figures}")
    print(f"largest difference of {len(from_server)} speeds from the test server's: {max(from_server):.1%}")
    print(f"largest difference from the line's speed: {max(from_line):.1%}")
    return {
        "speeds more than 5% from the test server's": sum(error > SPEED_TOLERANCE for error in from_server),
        "speeds more than 5% from the line's": sum(error > SPEED_TOLERANCE for error in from_line),
        "latencies more than 1 ms from the router's": wrong_pings,
    }


def _check_lengths(rows: Sequence[Row[Any]]) -> Promises:
    """After a practice run, a test lasts as long as the rules ask, whatever the speed of its line."""
    lengths = [_seconds(row) for row in rows if row.status == "ok" and row.kind != "latency"]
    print(f"speed tests lasted from {min(lengths):.1f} to {max(lengths):.1f} s")
    return {"speed tests under 10 s or over 16 s": sum(not 10 <= length <= 16 for length in lengths)}


def _seconds(row: Row[Any]) -> float:
    return float((row.ended_at - row.started_at).total_seconds())


def _check_runs(fleet: Fleet) -> Promises:
    """No test ran when it must not: beside another, on a busy line, late, or after the stop."""
    run = activation(CAMPAIGN)
    stopped, finished = run.stopped_at.timestamp(), run.finished_at.timestamp()
    tests = [test for router in fleet.routers for test in router.runs]
    print(f"last start, from the stop: {max(test.began for test in tests) - stopped:+.1f} s")
    print(f"STOPPED, from the stop: {finished - stopped:+.1f} s")
    with db.transaction() as tx:
        stored_failures = tx.execute(select(failures)).all()
    return {
        "tests that overlapped on a router": sum(
            later.began < (earlier.ended or time.time())
            for router in fleet.routers
            for earlier, later in pairwise(router.runs)
        ),
        "speed tests on a busy WAN": sum(test.kind != "latency" for r in fleet.busy for test in r.runs),
        "tests that offline routers ran on their return": sum(len(router.runs) for router in fleet.offline),
        "tests started over 5 s after the stop": sum(test.began > stopped + 5 for test in tests),
        "tests still running at STOPPED": sum(not test.ended or test.ended > finished for test in tests),
        "sessions that GenieACS turned away": sum(router.turned_away for router in fleet.routers),
        "stored failures": len(stored_failures),
    }

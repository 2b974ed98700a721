"""Ten minutes of 50 simulated routers on a real GenieACS, with a probe worker killed and a stop at the end.

    uv run python -m benchmarks.genieacs_soak http://127.0.0.1:7557 http://127.0.0.1:7547

The arguments are the NBI and the CWMP service of a GenieACS on this machine that is kept for tests.
Whether a test ran, and when, is taken from the routers' own records. Exits 1 if a promise was broken.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from sqlalchemy import Row, select

from fcc_models.definition import Definition
from fcc_models.tables import activations, results
from fcc_workers import db
from fcc_workers.acs.genieacs.nbi import Nbi
from fcc_workers.engine import definitions
from fcc_workers.local import children
from fcc_workers.local.process import Process, start_all
from fcc_workers.local.up import running
from fcc_workers.settings import settings
from tests.genieacs.campaign import definition
from tests.genieacs.network import network
from tests.genieacs.router import Router, Run, forget
from tests.harness.wait import wait_for

ROUTERS, OFFLINE, MBPS = 50, 5, 10
SECONDS = 600
EVERY = {"latency": 60, "download": SECONDS, "upload": SECONDS}
KILL_AT = 130  # while pings and speed tests are both being started
STOP_AT = SECONDS + 25  # likewise, in the second round of speed tests


def fcc(*arguments: str) -> Any:
    command = [Path(sys.executable).with_name("fcc"), *arguments, "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def sleep_until(instant: float) -> None:
    time.sleep(max(0, instant - time.time()))


def activation() -> Row[Any]:
    with db.transaction() as tx:
        return tx.execute(select(activations)).one()


def soak(online: Sequence[Router], offline: Sequence[Router], worker: Process) -> None:
    cadence = {"speed_every_seconds": SECONDS}
    with db.transaction() as tx:
        definitions.create(tx, [Definition(**definition([*online, *offline], MBPS, cadence))], "soak")
    fcc("activate", "rig")
    began = activation().starts_at.timestamp()
    sleep_until(began + KILL_AT)
    wait_for(lambda: any(router.requested for router in online), interval=0.001)
    worker.kill()  # between a router's taking an order and the worker's hearing of it
    start_all([worker])
    sleep_until(began + STOP_AT)
    fcc("stop", "rig")
    wait_for(lambda: activation().state == "STOPPED")
    for router in offline:
        router.offline = False
        router.inform("1 BOOT").join()
    time.sleep(60)  # one more latency slot, in which nothing may happen


def most_at_once(runs: Sequence[Run]) -> int:
    steps = sorted(step for run in runs for step in [(run.began, 1), (run.ended or time.time(), -1)])
    return max(accumulate(change for _, change in steps))


def report(online: Sequence[Router], offline: Sequence[Router]) -> bool:
    run = activation()
    began, stopped = run.starts_at.timestamp(), run.stopped_at.timestamp()

    def slot(serial: str, kind: str, instant: float) -> tuple[str, str, int]:
        return serial, kind, int((instant - began) // EVERY[kind])

    def slots(routers: Sequence[Router]) -> list[tuple[str, str, int]]:
        return [(r.serial, kind, n) for r in routers for kind in EVERY for n in range(SECONDS // EVERY[kind])]

    with db.transaction() as tx:
        rows = tx.execute(select(results)).all()
    found = {slot(row.location_id, row.kind, row.started_at.timestamp()): row for row in rows}
    said = {key: row.detail if row.status != "ok" else "ok" for key, row in found.items()}
    outcomes = Counter((key[1], said.get(key, "no result")) for key in slots(online))
    ok = sum(count for (_, outcome), count in outcomes.items() if outcome == "ok")
    away = sum(said.get(key, "").startswith("offline") for key in slots(offline))
    runs = [run for router in (*online, *offline) for run in router.runs]
    per_slot = Counter(slot(router.serial, r.kind, r.began) for router in online for r in router.runs)
    last_start = max(r.began for r in runs) - stopped
    faults = {
        "slots in which a router ran a test twice": sum(count > 1 for count in per_slot.values()),
        "slots with two results": len(rows) - len(found),
        "ok results with no test behind them": sum(said[key] == "ok" and key not in per_slot for key in said),
        "tests that overlapped on a router": sum(
            later.began < (earlier.ended or later.began + 1)
            for r in online
            for earlier, later in pairwise(r.runs)
        ),
        "tests that offline routers ran on their return": sum(len(router.runs) for router in offline),
        "tests still running at STOPPED": sum(
            not r.ended or r.ended > run.finished_at.timestamp() for r in runs
        ),
        "sessions that GenieACS turned away": sum(router.turned_away for router in online),
    }
    print(f"online slots ok: {ok} of {len(slots(online))}")
    for (kind, outcome), count in sorted(outcomes.items()):
        print(f"    {count} {kind}: {outcome}")
    print(f"offline slots that say so: {away} of {len(slots(offline))}")
    print(f"tests run: {len(runs)}, of which the stop aborted {sum(r.aborted.is_set() for r in runs)}")
    print(f"speed tests with cross-talk unchecked: {sum(r.status == 'ok' and bool(r.detail) for r in rows)}")
    print(f"most speed tests at once: {most_at_once([r for r in runs if r.kind != 'latency'])}")
    print(f"last start, from the stop: {last_start:+.1f} s")
    print(f"STOPPED, from the stop: {run.finished_at.timestamp() - stopped:+.1f} s")
    print("load average over 1, 5 and 15 minutes: {:.1f}, {:.1f}, {:.1f}".format(*os.getloadavg()))
    for name, count in faults.items():
        print(f"{name}: {count}")
    kept = ok >= 0.99 * len(slots(online)) and away == len(slots(offline)) and last_start <= 5
    return kept and not any(faults.values())


def main(nbi_url: str, cwmp_url: str) -> bool:
    with ExitStack() as stack:
        for name in [name for name in os.environ if name.upper().startswith(("FCC_", "CELERY_"))]:
            del os.environ[name]
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fcc-soak-"))
        os.environ.update(FCC_DATA_DIR=folder, FCC_ACS="genieacs", FCC_ACS_URL=nbi_url)
        settings.cache_clear()
        fcc("genieacs", "install")
        nbi, server = Nbi.from_settings(), stack.enter_context(network())
        routers = [Router(cwmp_url, server, ("TR-098", "TR-181")[n % 2], mbps=MBPS) for n in range(ROUTERS)]
        stack.callback(forget, nbi, routers)
        for router in routers:
            router.join(nbi)
        online, offline = routers[OFFLINE:], routers[:OFFLINE]
        for router in offline:
            router.offline = True
        processes = stack.enter_context(running(children.engine_names("genieacs")))
        soak(online, offline, next(process for process in processes if process.name == "probes"))
        return report(online, offline)


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)

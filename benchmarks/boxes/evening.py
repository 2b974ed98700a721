"""Real transfers in five homes, through a TLS proxy. One line is cut, and one box is killed in mid-test."""

import json
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import Row, select

from benchmarks.boxes import system
from benchmarks.boxes.lab import CORE, GOODPUT, Home
from benchmarks.soak_checks import activation
from fcc_models.tables import boxes
from fcc_workers import db
from fcc_workers.acs.genieacs.nbi import Nbi
from fcc_workers.local.process import Process, start_all
from tests.support.genieacs import campaign
from tests.support.genieacs.network import network
from tests.support.genieacs.router import Router
from tests.support.wait import wait_for

# The tier is 10/1, so a test passes from 8 and 0.8 Mbit/s. The slow line fails both, and the others pass.
HOMES = [
    Home("fast", 50, 5),
    Home("killed", 25, 3),
    Home("cut", 15, 2),
    Home("tier", 10, 1),
    Home("slow", 6, 0.6),
]
TIER = {"download_mbps": 10, "upload_mbps": 1}
PERIODS = {"latency": 60, "download": 600, "upload": 600}
CUT_SECONDS = 700  # Longer than a speed test's slot.
CADDYFILE = """{{
    admin off
    skip_install_trust
    default_sni {core}
}}
https://{core} {{
    tls internal
    reverse_proxy /box/* 127.0.0.1:8000
}}
"""


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--minutes", type=int, default=60, choices=range(10, 361, 10), metavar="N")
    parser.add_argument("--genieacs", metavar="COMMAND", help="starts a GenieACS, here in the lab's network")
    parser.add_argument("--nbi", default="http://127.0.0.1:7557")
    parser.add_argument("--cwmp", default="http://127.0.0.1:7547")


def run(options: Namespace) -> list[str]:
    seconds, chosen = (
        options.minutes * 60,
        {"acs": "genieacs", "acs_url": options.nbi} if options.genieacs else {},
    )
    cadence = {"window_seconds": seconds, "speed_every_seconds": PERIODS["download"]}
    with system.started(listen="127.0.0.1", **chosen) as running:
        trust = _start_proxy(running)
        for home in HOMES:  # One of them checks for cross-talk.
            more = ["--interface", "eth0"] if home.name == "fast" else []
            running.install_box(home, "--url", f"https://{CORE}", *more, SSL_CERT_FILE=trust)
        if options.genieacs:
            _start_routers(running, options, cadence)
        system.activate("boxes", [home.name for home in HOMES], cadence=cadence, **TIER)
        began = activation("boxes").starts_at
        print(f"began at {began:%T}, with its logs in {running.folder}")
        killed_number = _kill_in_mid_test(running.processes["killed"])
        time.sleep(max(0.0, began.timestamp() + seconds * 0.5 - 50 - time.time()))
        cut = _cut(HOMES[2], min(CUT_SECONDS, seconds / 4))
        rows = system.results_at_end("boxes", seconds)
        broken = [*_check_slots(rows, began, seconds, cut), *_check_speeds(rows), *_check_verdict(rows)]
        if running.processes["killed"].log.read_text().count(f"Test {killed_number}:"):
            broken.append("the killed test was run again")
        if options.genieacs:
            routers = Counter(row.status for row in system.results_at_end("routers", 0))
            print(f"the routers' results: {dict(routers)}")
            broken += ["a router lost a slot"] if routers.keys() != {"ok"} else []
        before = HOMES[0].traffic()
        time.sleep(180)
        print(f"idle traffic through TLS: {(HOMES[0].traffic() - before) * 480 / 1e6:.1f} MB a day")
    return broken


def _fcc(*arguments: str) -> str:
    return subprocess.check_output([Path(sys.executable).with_name("fcc"), *arguments], text=True)


def _start_proxy(running: system.BoxSystem) -> str:
    """Start Caddy with an authority of its own, and return the file of that authority's certificate."""
    (config := running.folder / "Caddyfile").write_text(CADDYFILE.format(core=CORE))
    places = dict.fromkeys(["XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(running.folder))
    running.start("caddy", ["caddy", "run", "--config", config], "certificate obtained", **places)
    return str(running.folder / "caddy/pki/authorities/local/root.crt")


def _start_routers(running: system.BoxSystem, options: Namespace, cadence: dict[str, int]) -> None:
    """Simulated routers set their own speed, so they have a test server and a campaign of their own."""
    subprocess.run(options.genieacs, shell=True, check=True)
    _fcc("genieacs", "install")
    server = running.stack.enter_context(network())
    routers = [Router(options.cwmp, server, shape, serial=shape, mbps=2) for shape in ("TR-098", "TR-181")]
    for router in routers:
        router.join(Nbi.at(options.nbi))
    system.activate(
        "routers", [], **campaign.definition(routers, 2, cadence) | {"name": "routers", "acs": None}
    )


def _kill_in_mid_test(box: Process) -> int:
    def running_test() -> int | None:
        with db.transaction() as tx:
            row = tx.execute(select(boxes).filter_by(name=box.name)).one()
        return row.number if row.taken_at and not row.outcome and row.test["kind"] != "latency" else None

    number: int = wait_for(running_test, timeout=PERIODS["download"], interval=1)
    time.sleep(3)
    box.kill()
    start_all([box])
    print(f"killed a box in its test {number}, at {datetime.now(UTC):%T}")
    return number


def _cut(home: Home, seconds: float) -> tuple[datetime, datetime]:
    home.cut()
    since = datetime.now(UTC)
    time.sleep(seconds)
    home.mend()
    print(f"cut a line from {since:%T} to {datetime.now(UTC):%T}")
    return since, datetime.now(UTC)


def _check_slots(
    rows: Sequence[Row[Any]], began: datetime, seconds: int, cut: tuple[datetime, datetime]
) -> Iterator[str]:
    """Each slot has one result. Only the killed test, and those while the line was cut, are lost."""
    slots = Counter((r.location_id, r.kind, (r.started_at - began).seconds // PERIODS[r.kind]) for r in rows)
    owed = len(HOMES) * sum(seconds // period for period in PERIODS.values())
    print(f"{len(rows)} results in {len(slots)} of {owed} slots")
    if not len(rows) == len(slots) == owed:
        yield "not one result in each slot"
    lost = Counter[tuple[str, str, str]]()
    for row in rows:
        # A box that has failed to call for long waits up to 90 s before it tries again.
        near_the_cut = row.location_id == "cut" and cut[0] - timedelta(seconds=5) < row.started_at
        if row.status != "ok":
            lost[row.location_id, row.kind, row.cause] += 1
            offline = (
                near_the_cut and row.started_at < cut[1] + timedelta(seconds=100) and row.cause == "offline"
            )
            if not offline and (row.location_id, row.cause) != ("killed", "timed out"):
                yield f"{row.location_id} {row.kind} at {row.started_at:%T}: {row.detail}"
        elif row.location_id == "cut" and cut[0] < row.started_at < cut[1] - timedelta(seconds=10):
            yield f"a measurement on the cut line, at {row.started_at:%T}"
    print(f"lost: {dict(lost)}")
    if sum(count for (home, _, _), count in lost.items() if home == "killed") != 1:
        yield "the killed box did not lose exactly its one test"


def _check_speeds(rows: Sequence[Row[Any]]) -> Iterator[str]:
    """The line's rate is an upper bound, which iperf3 too misses on a slow line. `speed` is exact."""
    for home in HOMES:
        for kind, rate in (("download", home.down_mbps), ("upload", home.up_mbps)):
            own = [row for row in rows if (row.location_id, row.kind, row.status) == (home.name, kind, "ok")]
            shares = sorted(system.mbps(row) / ((rate or 0) * GOODPUT) for row in own)
            print(f"{home.name} {kind}, over what {rate} Mbit/s carries:", *(f"{one:.3f}" for one in shares))
            if not all(0.9 < share < 1.03 for share in shares):
                yield f"{home.name} {kind} is far from its line's speed"


def _check_verdict(rows: Sequence[Row[Any]]) -> Iterator[str]:
    print(_fcc("verdict", "boxes"))
    for location in json.loads(_fcc("verdict", "boxes", "--json"))["locations"]:
        for kind in PERIODS:
            name, figures = location["location_id"], location[kind]
            tests = sum((row.location_id, row.kind, row.status) == (name, kind, "ok") for row in rows)
            predicted = 0 if name == "slow" and kind != "latency" else tests
            if (figures["tests"], figures["passed"]) != (tests, predicted):
                yield f"{name} {kind}: the verdict should have {predicted} passed tests of {tests}"

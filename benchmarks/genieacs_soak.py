"""A mixed fleet on a real GenieACS: preflight, a practice run, and then ten minutes, with no setting.

    uv run python -m benchmarks.genieacs_soak http://127.0.0.1:7557 http://127.0.0.1:7547

The arguments are the NBI and the CWMP service of a GenieACS on this machine that is kept for tests.
The probe worker is killed on the way, and the run ends with a stop. Exits 1 if a promise was broken.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import tomli_w

from benchmarks.soak_checks import CAMPAIGN, Fleet, activation, report
from fcc_workers.acs.genieacs.nbi import Nbi
from fcc_workers.local import children
from fcc_workers.local.process import Process, start_all
from fcc_workers.local.up import running
from fcc_workers.settings import settings
from tests.support.genieacs.campaign import definition
from tests.support.genieacs.network import network
from tests.support.genieacs.profiles import PROFILES
from tests.support.genieacs.router import Router, forget
from tests.support.wait import wait_for

TIER_MBPS = 2  # Low, because one process moves every byte of every router.
SHARES_OF_TIER = 1 / 3, 1, 10
BUSY_KBPS = 500
KILL_AT_SECONDS = 70  # Pings and speed tests are both being started then.
STOP_AFTER_SECONDS = 25  # Likewise, into the second round of speed tests.


def fcc(*arguments: object) -> Any:
    """Run a command and return its JSON. Preflight prints that even when it exits with 1."""
    command = [str(Path(sys.executable).with_name("fcc")), *map(str, arguments), "--json"]
    return json.loads(
        subprocess.run(command, stdout=subprocess.PIPE, check=arguments[0] != "preflight").stdout
    )


def sleep_until(instant: float) -> None:
    time.sleep(max(0, instant - time.time()))


def make_fleet(nbi: Nbi, cwmp_url: str, shapes: Sequence[str], stack: ExitStack) -> Fleet:
    """Give each shape three free lines and a busy one, and add two offline routers. `stack` removes them."""
    server = stack.enter_context(network())

    def router(shape: str, line: str, share: float = 1) -> Router:
        serial = f"{shape} {line}".replace(" ", "_")
        return Router(cwmp_url, server, shape, serial=serial, mbps=TIER_MBPS * share)

    fleet = Fleet(
        free=[router(shape, f"x{share:.2g}", share) for shape in shapes for share in SHARES_OF_TIER],
        busy=[router(shape, "busy") for shape in shapes],
        offline=[router(shape, "offline") for shape in ("TR-098", "TR-181")],
    )
    stack.callback(forget, nbi, fleet.routers)
    for each in fleet.routers:
        each.join(nbi)
        each.lan_kbps = BUSY_KBPS
        each.subscriber_kbps = BUSY_KBPS if each in fleet.busy else 0
        each.offline = each in fleet.offline
    return fleet


def write_definition(fleet: Fleet, seconds: int, file: Path) -> None:
    given = definition(fleet.routers, TIER_MBPS, {"speed_every_seconds": seconds}) | {"name": CAMPAIGN}
    # An hour's tests have ten minutes here. The limit on tests at once is per host name, so use two.
    given["targets"]["upload_url"] = given["targets"]["upload_url"].replace("127.0.0.1", "localhost")
    file.write_text(tomli_w.dumps(given))


def preflight() -> set[str]:
    """Return the locations that preflight calls ready, and print what it says of the others."""
    checks = fcc("preflight", CAMPAIGN)["locations"]
    for check in checks:
        for problem in check["problems"]:
            print(f"{check['location_id']}: {problem}")
    return {check["location_id"] for check in checks if not check["problems"]}


def practise(file: Path, minutes: int) -> str:
    """Run a practice to its end, and return its name."""
    name: str = fcc("practice", file, "--minutes", minutes)["campaign"]
    wait_for(lambda: activation(name).finished_at, timeout=minutes * 60 + 120, interval=1)
    return name


def soak(fleet: Fleet, seconds: int, worker: Process) -> None:
    fcc("activate", CAMPAIGN)
    began = activation(CAMPAIGN).starts_at.timestamp()
    sleep_until(began + KILL_AT_SECONDS)
    wait_for(lambda: any(router.requested for router in fleet.free), interval=0.001)
    worker.kill()  # A router has taken an order, and the worker has not heard of it.
    start_all([worker])
    sleep_until(began + seconds + STOP_AFTER_SECONDS)
    fcc("stop", CAMPAIGN)
    wait_for(lambda: activation(CAMPAIGN).state == "STOPPED")
    for router in fleet.offline:
        router.offline = False
        router.inform("1 BOOT").join()
    time.sleep(60)  # One more latency slot, in which nothing may happen.


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("nbi_url")
    parser.add_argument("cwmp_url")
    parser.add_argument("--shapes", nargs="+", choices=PROFILES, default=list(PROFILES), metavar="SHAPE")
    parser.add_argument("--practice-minutes", type=int, default=12, help="enough to size every line")
    parser.add_argument("--minutes", type=int, default=10)
    options = parser.parse_args()
    seconds = options.minutes * 60
    with ExitStack() as stack:
        for name in [name for name in os.environ if name.upper().startswith(("FCC_", "CELERY_"))]:
            del os.environ[name]
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fcc-soak-"))
        os.environ.update(FCC_DATA_DIR=folder, FCC_ACS="genieacs", FCC_ACS_URL=options.nbi_url)
        settings.cache_clear()
        fcc("genieacs", "install")
        fleet = make_fleet(Nbi.at(options.nbi_url), options.cwmp_url, options.shapes, stack)
        processes = stack.enter_context(running(children.ENGINE))
        write_definition(fleet, seconds, file := Path(folder, "soak.toml"))
        fcc("create", file)
        ready = preflight()
        practice = practise(file, options.practice_minutes)
        soak(fleet, seconds, next(process for process in processes if process.name == "probes"))
        return report(fleet, ready, practice, seconds)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)

"""What `fcc up` runs, with a test server beside it, and boxes that are installed as a user would."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import urlretrieve

from sqlalchemy import Row, select

from benchmarks.boxes.lab import CORE, SUBSCRIBERS, Home
from benchmarks.engine.rig import configure
from benchmarks.soak_checks import activation
from fcc_models.api.boxes import NewBox
from fcc_models.api.campaigns import Activate
from fcc_models.definition import Definition
from fcc_models.tables import results
from fcc_workers import db
from fcc_workers.engine import definitions
from fcc_workers.local import children
from fcc_workers.local.process import Process, start_all, stop_all
from fcc_workers.local.up import running
from fcc_workers.services import boxes, campaigns
from tests.support.actor import TESTER
from tests.support.wait import wait_for

SERVE = "http://127.0.0.1:8000"  # The lab's own loopback.
TARGETS = {
    "download_url": f"http://{CORE}:8080/download/{{bytes}}",
    "upload_url": f"http://{CORE}:8080/upload",
    "ping_host": CORE,
}


@dataclass(frozen=True)
class BoxSystem:
    folder: Path
    processes: dict[str, Process]
    stack: ExitStack

    def start(self, name: str, command: Sequence[str | Path], ready_line: str, **env: str) -> Process:
        log = self.folder / "logs" / f"{name}.log"
        process = self.processes[name] = Process(name, command, log, os.environ | env, ready_line=ready_line)
        self.stack.callback(stop_all, [process])
        start_all([process])
        return process

    def install_box(self, home: Home, *flags: str, **env: str) -> Process:
        home.connect()
        command = [*home.inside, sys.executable, "-I", "-S", self.folder / "fcc-box.pyz", *flags]
        return self.start(home.name, command, "is calling", FCC_BOX_TOKEN=add_box(home.name), **env)


@contextmanager
def started(**chosen: object) -> Iterator[BoxSystem]:
    for name in [name for name in os.environ if name.upper().startswith(("FCC_", "CELERY_"))]:
        del os.environ[name]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fcc-boxes-")))
        configure(**{"data_dir": folder, "acs": "box", "listen": "0.0.0.0"} | chosen)
        processes = stack.enter_context(running([*children.ENGINE, "serve"]))
        system = BoxSystem(folder, {process.name: process for process in processes}, stack)
        fcc = Path(sys.executable).with_name("fcc")
        system.start("test-server", [fcc, "test-server", "--allow", SUBSCRIBERS, "--allow", CORE], "Serving")
        urlretrieve(f"{SERVE}/box/fcc-box.pyz", folder / "fcc-box.pyz")
        yield system


def add_box(name: str) -> str:
    return boxes.add_box(TESTER, NewBox(name=name)).token


def activate(name: str, devices: Sequence[str], /, **more: object) -> None:
    """Create a 25/3 campaign with a location for each box, and start it now."""
    given = {
        "name": name,
        "timezone": "UTC",
        "acs": "box",
        "download_mbps": 25,
        "upload_mbps": 3,
        "targets": TARGETS,
        "locations": [{"location_id": each, "subscriber_id": each, "device": each} for each in devices],
    }
    with db.transaction() as tx:
        definitions.create(tx, [Definition.model_validate(given | more)], TESTER)
    campaigns.activate(TESTER, Activate(campaign=name, now=True))


def results_at_end(name: str, seconds: float) -> Sequence[Row[Any]]:
    wait_for(lambda: activation(name).finished_at, timeout=seconds + 120, interval=1)
    with db.transaction() as tx:
        return tx.execute(select(results).filter_by(activation_id=activation(name).id)).all()


def mbps(result: Row[Any]) -> float:
    return float(result.bytes * 8 / (result.ended_at - result.started_at).total_seconds() / 1e6)

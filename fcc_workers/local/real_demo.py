"""`fcc demo --real`: a test server and two boxes on this machine, and a practice run with real transfers."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fcc_models.actor import Actor
from fcc_models.api.base import Named, Paged
from fcc_models.api.boxes import NewBox
from fcc_models.api.definitions import Practice
from fcc_models.refusal import parse
from fcc_workers.local import children, demo
from fcc_workers.local.ports import LOOPBACK, free_port
from fcc_workers.local.process import Process, StartError, start_all, stop_all
from fcc_workers.services import box_program, boxes, definitions, status
from fcc_workers.settings import data_dir

BOXES = ("box-1", "box-2")
SECONDS = 30


@contextmanager
def practised(actor: Actor, say: Callable[[str], None]) -> Iterator[str]:
    """Run the practice on a throw-away system, and yield its name while that system is still up."""
    if sys.platform != "linux" or not shutil.which("ping"):
        raise StartError("a box needs Linux, and the program `ping`")
    http_port, test_port = free_port(), free_port()
    # The lines share this machine's processors, so one test at a time has them all.
    with demo.throw_away(
        ["serve"], FCC_ACS="box", FCC_HTTP_PORT=str(http_port), FCC_SPEED_TESTS_PER_TARGET="1"
    ):
        server = children.Child(f"-m fcc_workers.cli test-server --port {test_port}", "Serving")
        processes = [children.process("test-server", server, data_dir() / "logs")]
        (program := data_dir() / "fcc-box.pyz").write_bytes(box_program.program())
        processes += [_box(actor, name, program, http_port) for name in BOXES]
        try:
            start_all(processes)
            _wait(lambda: not any(box.silent for box in boxes.list_boxes(actor, Paged()).items))
            say(f"The boxes have called. For {SECONDS} s they ping, download and upload.")
            asked = {"definition": _definition(test_port), "minutes": SECONDS / 60}
            name = definitions.practice(actor, parse(Practice, asked)).campaign
            _wait(lambda: status.status(actor, Named(campaign=name)).state == "COMPLETED")
        finally:
            stop_all(processes)
        yield name


def _box(actor: Actor, name: str, program: Path, http_port: int) -> Process:
    return Process(
        name,
        [sys.executable, program, "--url", f"http://{LOOPBACK}:{http_port}", "--allow-private"],
        log=data_dir() / "logs" / f"{name}.log",
        env={"PATH": os.environ["PATH"], "FCC_BOX_TOKEN": boxes.add_box(actor, NewBox(name=name)).token},
        ready_line="is calling",
    )


def _definition(test_port: int) -> dict[str, object]:
    server = f"http://{LOOPBACK}:{test_port}"
    return {
        "name": demo.NAME,
        "timezone": demo.TIMEZONE,
        "download_mbps": 100,
        "upload_mbps": 20,
        "targets": {
            "download_url": f"{server}/download/{{bytes}}",
            "upload_url": f"{server}/upload",
            "ping_host": LOOPBACK,
        },
        "cadence": {"latency_every_seconds": 10, "speed_test_seconds": 2},
        "locations": [
            {"location_id": f"{1_000_000 + n}", "subscriber_id": f"S{n:04}", "device": name}
            for n, name in enumerate(BOXES, 1)
        ],
    }


def _wait(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + SECONDS + demo.TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise StartError("the demo's boxes did not get through their practice run")
        time.sleep(0.25)

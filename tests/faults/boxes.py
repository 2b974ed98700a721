"""Two test boxes, which measure throughout a run with the prober. This file is their program too.

It is the real program, but for its budget and its tests. Those only write down that they began, and give a
figure that no other test gives, so that each stored result can be traced to the test behind it.
"""

import json
import random
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from fcc_box import box as program
from fcc_box.line import Line
from fcc_box.safety import Budget
from fcc_workers.local.process import Process, start_all, stop_all
from tests.faults.neighbours import PREFIX
from tests.faults.sender import Call
from tests.support.campaigns import definition

CAMPAIGN = f"{PREFIX}-boxes"  # The prefix keeps it out of the checks that are about the other campaigns.
NAMES = ("box-1", "box-2")
# A box runs one test at a time, for seconds on a busy machine, so closer pings would starve the speed tests.
SLOT_SECONDS = {"latency": 8, "download": 16, "upload": 16}

# Each needs a ping and a speed test. An overloaded machine gets to only one of a slot's two speed tests.
NOT_MEASURING = """
    SELECT name || ' is not measuring' FROM boxes WHERE (
        SELECT count(DISTINCT kind = 'latency') FROM results r
        WHERE location_id = name AND started_at > %(since)s AND status = 'ok') < 2"""
_RESULTS = f"""
    SELECT r.*, a.starts_at AS opened_at FROM results r JOIN activations a ON a.id = r.activation_id
    WHERE location_id IN {NAMES}"""


@dataclass(frozen=True)
class BoxRecords:
    begun: (
        list  # Each test by its box's own account: the box, the kind, the order's number, when, its figure.
    )
    results: list


@contextmanager
def measuring(system):
    """Start the boxes and their campaign, and stop both afterwards."""
    for name in NAMES:
        command = [
            sys.executable,
            "-m",
            __name__,
            f"http://127.0.0.1:{system.http_port}",
            system.add_box(name),
        ]
        log = system.folder / "logs" / f"{name}.log"
        system.boxes[name] = Process(name, command, log, ready_line="calling")
    try:
        start_all(list(system.boxes.values()))
        system.send([[Call("create", {"definitions": [_definition()]})], [_request("activate")]]).join(60)
        yield
        system.send([[_request("stop")]]).join(60)
    finally:
        stop_all(system.boxes.values(), seconds=0)


def collect(system):
    begun = [
        (name, kind, number, datetime.fromtimestamp(at, UTC), figure)
        for name, box in system.boxes.items()
        for line in box.log.read_text().splitlines()
        if line.startswith("[")
        for kind, number, at, figure in [json.loads(line)]
    ]
    with system.connect() as connection:
        return BoxRecords(begun, connection.execute(_RESULTS).fetchall())


def _definition():
    server = "http://127.0.0.1/never-called"
    return definition(
        CAMPAIGN,
        acs="box",
        targets={"download_url": server, "upload_url": server, "ping_host": "127.0.0.1"},
        cadence={
            "window_seconds": 86400,
            "latency_every_seconds": SLOT_SECONDS["latency"],
            "speed_every_seconds": SLOT_SECONDS["download"],
            "speed_test_seconds": 1,
        },
        rules={"retry_seconds": 1},
        locations=[{"location_id": name, "subscriber_id": name, "device": name} for name in NAMES],
    )


def _request(verb):
    return Call(verb, {"campaign": CAMPAIGN, "request_id": f"{verb}-boxes"})


def _run(url, token):
    box = program.Box(Line(url, token, allow_private=True), None, allow_private=True)
    box.look_ups = box.pings = box.transfer_seconds = Budget(10**9, "tests")

    def begin(kind):
        figure = random.randrange(10**6, 10**9)
        print(json.dumps([kind, box.number, time.time(), figure]), flush=True)
        return figure

    class Transfer:
        def __init__(self, order, address, abort):
            self.figure = begin(order.kind)

        def measure(self):
            time.sleep(1)
            return self.figure, 1

    program.TimedTransfer, program.ping = Transfer, lambda *_: begin("latency") / 10**6
    print("calling", flush=True)
    box.run()


if __name__ == "__main__":
    _run(*sys.argv[1:])

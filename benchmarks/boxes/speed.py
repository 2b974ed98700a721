"""The speed that is stored for a box, beside iperf3's on the same line, with as many connections."""

import json
import re
import subprocess
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.boxes import system
from benchmarks.boxes.lab import CORE, Home
from fcc_box.transfer import CONNECTIONS
from fcc_workers.local.ports import free_port
from fcc_workers.local.process import Process

KINDS = ("download", "upload")
LINES = ["1", "25", "100", "1000", "2500", "25+50ms", "100+50ms", "unshaped", "4x1000", "idle"]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("lines", nargs="*", default=LINES, help=f"by default {' '.join(LINES)}")
    parser.add_argument("--seconds", type=int, default=15, help="of each test")


def run(options: Namespace) -> list[str]:
    broken: list[str] = []
    with system.started() as running:
        for number, line in enumerate(options.lines):
            homes = _homes(f"line{number}", line)
            flags = "--url", "http://10.0.1.1:8000", "--allow-private"  # The core's end of the first line.
            boxes = [running.install_box(home, *flags) for home in homes]
            broken += _idle(homes[0]) if line == "idle" else _compare(line, homes, options.seconds)
            print(f"{line:>10} the box's memory at its peak: {(peak := max(map(_megabytes, boxes))):.1f} MB")
            broken += [f"{line}: over 40 MB"] if peak > 40 else []
            for box in boxes:
                box.stop()
    return broken


def _homes(name: str, line: str) -> list[Home]:
    found = re.fullmatch(r"(?:(\d+)x)?([\d.]+)(?:\+(\d+)ms)?", line)
    times, rate, delay = (int(found[1] or 1), float(found[2]), int(found[3] or 0)) if found else (1, None, 0)
    return [Home(f"{name}-{n}", rate, rate, delay) for n in range(times)]


def _compare(line: str, homes: Sequence[Home], seconds: int) -> Iterator[str]:
    """iperf3 has one line to itself. The boxes all test at once, as nothing spreads their first tries."""
    theirs = {kind: _iperf3(homes[0], kind, seconds) for kind in KINDS}
    window = 2 * seconds + 20
    cadence = {"window_seconds": window, "speed_every_seconds": window, "speed_test_seconds": seconds}
    system.activate(
        homes[0].name, [home.name for home in homes], cadence=cadence, rules={"first_try_percent": 1}
    )
    speeds = [row for row in system.results_at_end(homes[0].name, window) if row.kind in KINDS]
    for row in sorted(speeds, key=lambda row: row.kind):
        if row.status != "ok":
            yield f"{line} {row.kind}: {row.detail}"
            continue
        ratio = system.mbps(row) / theirs[row.kind]
        figures = f"{system.mbps(row):10.3f}  iperf3 {theirs[row.kind]:10.3f} Mbit/s  ratio {ratio:.3f}"
        print(f"{line:>10} {row.kind:8} at {row.started_at:%T} {figures}")
        if not (ratio >= 0.8 if line == "unshaped" else abs(ratio - 1) <= 0.03):
            yield f"{line} {row.kind}: {ratio:.3f} of iperf3's"


def _iperf3(home: Home, kind: str, seconds: int) -> float:
    """Each test has a server of its own, because one stays busy for a while after a test on a slow line."""
    port, direction = str(free_port()), ["--reverse"] if kind == "download" else []
    client = f"iperf3 --client {CORE} --port {port} --json --time {seconds} --parallel {CONNECTIONS}".split()
    with subprocess.Popen(["iperf3", "--server", "--port", port], stdout=subprocess.DEVNULL) as server:
        time.sleep(1)
        done = subprocess.run([*home.inside, *client, *direction], capture_output=True)
        server.kill()
    if error := (found := json.loads(done.stdout)).get("error"):
        raise RuntimeError(f"iperf3: {error}")
    time.sleep(3)  # Until the line's queue is empty.
    return float(found["end"]["sum_received"]["bits_per_second"] / 1e6)


def _idle(home: Home, seconds: int = 270) -> Iterator[str]:
    """This is over plain HTTP. The evening gives the same figure through TLS."""
    time.sleep(5)
    before = home.traffic()
    time.sleep(seconds)
    daily = (home.traffic() - before) * 86400 / seconds / 1e6
    print(f"      idle traffic: {daily:.1f} MB a day")
    if daily > 10:
        yield "over 10 MB a day when idle"


def _megabytes(box: Process) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{box.pid}/status").read_text())[0]) * 1024 / 1e6

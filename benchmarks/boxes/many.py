"""Many boxes on one `fcc serve`. Each is the real program in a thread, and only its tests are made up."""

import multiprocessing
import resource
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from statistics import median
from threading import Thread
from typing import Any

import httpx
import psutil

from benchmarks.boxes import system
from fcc_box.box import Box
from fcc_box.line import Line
from fcc_box.safety import Order, clock
from fcc_workers.settings import settings


class SimulatedBox(Box):
    def _measure(self, order: Order, start_by: float) -> dict[str, Any]:
        if clock() > start_by:
            return {"failure": "late", "detail": "the order reached the box too late"}
        if order.kind == "latency":
            return {"milliseconds": 20}
        self.abort.wait(order.seconds)
        return {"bytes": 50_000_000, "seconds": order.seconds}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--boxes", type=int, default=500)
    parser.add_argument("--minutes", type=int, default=15)


def run(options: Namespace) -> list[str]:
    names, seconds = [f"box-{n}" for n in range(options.boxes)], options.minutes * 60
    cadence = {"window_seconds": seconds, "speed_every_seconds": seconds}
    with system.started(acs="simulated", speed_tests_per_target=options.boxes) as running:
        api = httpx.Client(base_url=system.SERVE, headers={"Authorization": f"Bearer {settings().api_token}"})
        _say("with no boxes", _timings(api, "before", 60))
        # The home page counts tonight's tests, whatever runs them. So routers first run the same campaign.
        system.activate("routers", [f"fast-{name}" for name in names], cadence=cadence, acs="default")
        _say("while as many simulated routers test", _timings(api, "control", seconds))
        system.results_at_end("routers", seconds)
        api.post("/FCC/retire", json={"campaign": "routers"}).raise_for_status()
        tokens = [system.add_box(name) for name in names]
        fleet = multiprocessing.get_context("spawn").Process(target=_run_boxes, args=(tokens,), daemon=True)
        fleet.start()
        time.sleep(10 + options.boxes / 100)
        serve = psutil.Process(running.processes["serve"].pid)
        print(f"idle, `fcc serve` has {serve.num_threads()} threads, and {_to_database(serve)} sessions")
        _say("while the boxes wait", _timings(api, "waiting", 60))
        system.activate("many", names, cadence=cadence)
        serve.cpu_percent()
        timed = _timings(api, "during", seconds)
        _say("while they test", timed)
        minutes = (timed[start : start + 60] for start in range(0, len(timed), 60))
        _say("in the slowest minute", max(minutes, key=lambda some: median(stop for stop, _ in some)))
        rows = system.results_at_end("many", seconds)
        print(f"`fcc serve`: {serve.cpu_percent():.0f}% of a core, {serve.memory_info().rss / 1e6:.0f} MB")
        fleet.kill()
    owed, measured = len(names) * (options.minutes + 2), sum(row.status == "ok" for row in rows)
    print(f"{len(names)} boxes for {options.minutes} minutes: {measured} of {owed} slots were measured")
    lost = Counter(row.detail for row in rows if row.status != "ok")
    return [f"{owed - measured} slots were lost: {dict(lost)}"] if measured != owed else []


def _run_boxes(tokens: Sequence[str]) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for token in tokens:
        Thread(target=SimulatedBox(Line(system.SERVE, token, True), None, True).run).start()


def _timings(api: httpx.Client, name: str, seconds: int) -> list[tuple[float, float]]:
    """Once a second, measure the seconds in which a stop is answered, and the home page is served."""
    system.activate(name, ["absent"])
    began, timed = time.monotonic(), []
    for second in range(1, seconds + 1):
        stop = api.post("/FCC/stop", json={"campaign": name}).raise_for_status().elapsed
        timed.append((stop.total_seconds(), api.get("/").raise_for_status().elapsed.total_seconds()))
        api.post("/FCC/activate", json={"campaign": name, "now": True}).raise_for_status()
        time.sleep(max(began + second - time.monotonic(), 0))
    api.post("/FCC/stop", json={"campaign": name}).raise_for_status()
    return timed


def _say(when: str, timed: Sequence[tuple[float, float]]) -> None:
    stop, page = (1000 * median(some) for some in zip(*timed, strict=True))
    print(f"{when}: a stop takes {stop:.0f} ms, and the home page {page:.0f} ms")


def _to_database(process: psutil.Process) -> int:
    """Count its connections that no box or page is on: those to PostgreSQL, and at most one to Redis."""
    return sum(getattr(each.laddr, "port", None) != 8000 for each in process.net_connections("tcp"))

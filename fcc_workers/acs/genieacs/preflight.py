"""Before the week: asks each device what it can do, and works out whether the tests fit. Runs no test."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from fcc_models.definition import Definition, Location
from fcc_models.reports import Kind
from fcc_workers.acs.genieacs import tasks
from fcc_workers.acs.genieacs.devices import Device, find, reread
from fcc_workers.acs.genieacs.diagnostics import TARGET
from fcc_workers.acs.genieacs.gateway import GenieAcs
from fcc_workers.acs.genieacs.nbi import NbiError
from fcc_workers.acs.prober.gateway import Cause, Counters, Failure
from fcc_workers.acs.prober.plan import host
from fcc_workers.settings import settings

# What a speed test holds the test server for, beyond its length: the sessions that start and collect it.
OVERHEAD_SECONDS = 4
# Some devices update their counters only once a second.
READING_SECONDS = 1.5
NEEDED: dict[Kind, tuple[str, ...]] = {
    "download": (),
    "upload": ("TestFileLength",),
    "latency": ("NumberOfRepetitions", "Timeout"),
}


@dataclass
class Finding:
    """About one location. None is what could not be found out."""

    location_id: str
    device: str
    known: bool | None = None
    online: bool | None = None
    device_id: str | None = None
    model: str | None = None
    data_model: str | None = None
    download: str | None = None  # "by time", "by size" or "no"
    upload: str | None = None
    latency: str | None = None  # "yes" or "no"
    counters: str | None = None  # "move", "stuck" or "none"
    # Each would leave slots without a measurement. Counters never do: without them a test runs unchecked.
    problems: list[str] = field(default_factory=list)


def examine(gateway: GenieAcs, definition: Definition) -> Iterator[Finding]:
    """In the sample's order. Raises `NbiError` if the devices cannot even be looked up."""
    found = find(gateway.nbi, (location.device for location in definition.locations))

    def examine_one(location: Location) -> Finding:
        finding, device = Finding(location.location_id, location.device), found[location.device]
        try:
            failure = device if isinstance(device, Failure) else _ask(gateway, definition, device, finding)
        except NbiError as error:
            failure = Failure(Cause.ACS_UNREACHABLE, str(error))
        finding.known = not failure or failure.cause != Cause.UNKNOWN_DEVICE
        if failure:
            finding.problems.append(str(failure))
        return finding

    with ThreadPoolExecutor(settings().acs_sessions) as pool:
        yield from pool.map(examine_one, definition.locations)


def _ask(gateway: GenieAcs, definition: Definition, device: Device, finding: Finding) -> Failure | None:
    nbi, objects = gateway.nbi.within(math.inf), device.data_model.objects
    finding.device_id, finding.model, finding.data_model = device.id, device.product, device.data_model.name
    paths = [*(f"{path}.*" for path in objects.values()), *device.counter_paths]
    # A key of its own, as two locations may name one device.
    if failure := tasks.run(nbi, device, f"preflight:{finding.location_id}", ["fcc_read", True, *paths]):
        finding.online = failure.cause != Cause.OFFLINE
        return failure
    finding.online, device = True, reread(nbi, device)
    for kind in objects:
        setattr(finding, kind, support := _support(device, kind))
        if support == "no":
            finding.problems.append(f"{Cause.UNSUPPORTED}: no {kind} test")
    if finding.download == "by size" and "{bytes}" not in definition.targets.download_url:
        finding.problems.append("it cannot download by time: put {bytes} into download_url to size its test")
    received, sent = (device.leaf(path).count for path in device.counter_paths)
    if received is None or sent is None:
        finding.counters = "none"
        return None
    time.sleep(READING_SECONDS)
    if not isinstance(second := gateway.counters(device.id), Counters):
        return second
    # Our own sessions cross the WAN, so they move its counters even on an idle line.
    finding.counters = "move" if second.received != received and second.sent != sent else "stuck"
    return None


def _support(device: Device, kind: Kind) -> str:
    def writable(name: str) -> bool | None:
        return device.leaf(f"{device.data_model.objects[kind]}.{name}").writable

    if not all(map(writable, ("DiagnosticsState", TARGET[kind], *NEEDED[kind]))):
        return "no"
    return "yes" if kind == "latency" else "by time" if writable("TimeBasedTestDuration") else "by size"


def server_seconds(definition: Definition) -> int:
    """How long one round of speed tests keeps the busiest test server at its limit."""
    urls = definition.targets.download_url, definition.targets.upload_url
    tests = len(definition.locations) * max(Counter(host(url) for url in urls).values())
    turns = math.ceil(tests / settings().speed_tests_per_target)
    return turns * (definition.cadence.speed_test_seconds + OVERHEAD_SECONDS)


def timing_problems(definition: Definition) -> Iterator[str]:
    cadence = definition.cadence
    if server_seconds(definition) > min(cadence.speed_every_seconds, cadence.window_seconds):
        yield "The speed tests do not fit: raise FCC_SPEED_TESTS_PER_TARGET, or use a second test server."
    if cadence.speed_test_seconds + OVERHEAD_SECONDS > cadence.latency_every_seconds:
        yield "A speed test would cost latency slots: shorten speed_test_seconds."

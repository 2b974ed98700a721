"""TR-143 and ping: what to set on a device for a diagnostic, and how to read what it leaves. No I/O."""

import json
import math
from urllib.parse import urlsplit

from fcc_workers.acs.genieacs.devices import Device, Leaf
from fcc_workers.acs.genieacs.tasks import Call
from fcc_workers.acs.prober.gateway import Cause, Diagnostic, Failure, Ping, Transfer

TARGET = {"download": "DownloadURL", "upload": "UploadURL", "latency": "Host"}
# The clock ends a test by time, so its file only has to be long enough: this lasts 15 s at 1 Gbit/s.
TIMED_BYTES = 2_000_000_000
# TestFileLength, and on most devices TestBytesReceived, has 32 bits.
MAX_BYTES = 2**32 - 1


def start_call(device: Device, diagnostic: Diagnostic) -> Call:
    """The script picks one of the two sets of inputs, once it has seen what the device can do."""
    plan = {"sized": _inputs(diagnostic, timed=False), "timed": _inputs(diagnostic, timed=True)}
    return ["fcc_start", device.data_model.objects[diagnostic.kind], diagnostic.number, json.dumps(plan)]


def stop_call(device: Device, diagnostic: Diagnostic) -> Call:
    """Names an input, and a value for it that no start uses."""
    inputs, target = _inputs(diagnostic, timed=False), TARGET[diagnostic.kind]
    name, value = ("NumberOfRepetitions", 2) if target == "Host" else (target, f"{inputs[target]}-stopped")
    return ["fcc_stop", diagnostic.number, f"{device.data_model.objects[diagnostic.kind]}.{name}", value]


def _inputs(diagnostic: Diagnostic, timed: bool) -> dict[str, str | int]:
    if diagnostic.kind == "latency":
        timeout = math.ceil(diagnostic.seconds * 1000)
        return {"Host": diagnostic.target, "NumberOfRepetitions": 1, "Timeout": timeout}
    at_the_tier = math.ceil(diagnostic.mbps * 1_000_000 * diagnostic.seconds / 8)
    size = min(max(at_the_tier, TIMED_BYTES if timed else 1), MAX_BYTES)
    url = urlsplit(diagnostic.target.replace("{bytes}", str(size)))
    if url.scheme != "ftp":
        # A new URL frees a device that is stuck in Requested, and no cache on the way has it.
        url = url._replace(query=f"{url.query}&fcc={diagnostic.number}".removeprefix("&"))
    inputs: dict[str, str | int] = {TARGET[diagnostic.kind]: url.geturl()}
    if diagnostic.kind == "upload":
        inputs["TestFileLength"] = size
    if timed:
        inputs["TimeBasedTestDuration"] = math.ceil(diagnostic.seconds)
    return inputs


def outcome(device: Device, diagnostic: Diagnostic) -> Transfer | Ping | Failure | None:
    """Of a diagnostic whose number the device is armed with. None until GenieACS has read its end."""
    path, target = device.data_model.objects[diagnostic.kind], TARGET[diagnostic.kind]
    state = device.leaf(f"{path}.DiagnosticsState")

    def leaf(name: str) -> Leaf:
        """The carrier's own scripts read devices too. What was read before the state may be an old test's."""
        found = device.leaf(f"{path}.{name}")
        return found if found.read_at >= state.read_at else Leaf()

    if state.text in (None, "Requested"):
        return None
    if state.text == "None":
        return Failure(Cause.DEVICE_ERROR, "it dropped the test, as on a reboot")
    if state.text not in ("Complete", "Completed"):
        return Failure(Cause.DEVICE_ERROR, f"{state.text:.100}")
    if (used := leaf(target).text) is None:
        return None
    if used and used not in (_inputs(diagnostic, timed)[target] for timed in (False, True)):
        return Failure(Cause.DEVICE_ERROR, "someone else's diagnostic took the place of ours")
    if diagnostic.kind == "latency":
        microseconds = leaf("AverageResponseTimeDetailed").count
        milliseconds = microseconds / 1000 if microseconds else leaf("AverageResponseTime").count
        return Ping(leaf("SuccessCount").count, leaf("FailureCount").count, milliseconds)
    moved = leaf("TestBytesReceived" if diagnostic.kind == "download" else "TestBytesSent").count
    if moved is None and diagnostic.kind == "upload" and not leaf("TimeBasedTestDuration").count:
        # The first TR-143 has no TestBytesSent. An upload by size that completed has sent its whole file.
        moved = leaf("TestFileLength").count
    return Transfer(leaf("BOMTime").instant, leaf("EOMTime").instant, moved)

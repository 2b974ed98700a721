"""What to set on a device to start or stop a ping or a TR-143 speed test."""

import json
import math

from fcc_models.reports import Kind
from fcc_workers.acs.genieacs.datamodels import TARGET, ways_to_count
from fcc_workers.acs.genieacs.nbi import Document
from fcc_workers.acs.genieacs.parameters import Router
from fcc_workers.acs.genieacs.quirks import quirks_of
from fcc_workers.acs.genieacs.tasks import ScriptCall
from fcc_workers.acs.genieacs.wan import find_wan
from fcc_workers.prober.gateway import Diagnostic
from fcc_workers.prober.plan import with_parameter

# The most that a test moves over all its connections. Most devices count it in 32 bits, headers included.
MAX_BYTES = 3_000_000_000
MAX_BYTES_IN_64_BITS = 20_000_000_000  # This lasts 16 s at 10 Gbit/s.
# The least that a test by time is offered. The clock should end it, and this lasts 15 s at 1 Gbit/s.
TIMED_BYTES = 2_000_000_000
MAX_TIMED_SECONDS = 999  # The range of TimeBasedTestDuration.
CONNECTIONS = 8
ASSUMED_MAX_CONNECTIONS = 3  # For a device that states no maximum. No known device states a lower one.

# We reset these inputs, because a device keeps whatever the last test set, also a test by the carrier.
COMMON_INPUTS = {"Interface": "", "ProtocolVersion": "Any", "DSCP": 0}
PING_INPUTS = {"DataBlockSize": 56}
SPEED_INPUTS = {
    "EthernetPriority": 0,
    "TimeBasedTestMeasurementInterval": 0,
    "TimeBasedTestMeasurementOffset": 0,
    "EnablePerConnectionResults": False,
}


def start_call(router: Router, diagnostic: Diagnostic, *, was_cut_off: bool = False) -> ScriptCall:
    """Make the call of scripts/start.js, which fits the plan to the parameters that it finds on the device.

    The script must be able to set the `required` inputs, and sets the `optional` ones that the device takes.
    It also reads the `identity`, so that the result can be looked up in the table of models.
    """
    kind = diagnostic.kind
    target = diagnostic.target if kind == "latency" else numbered_url(diagnostic.target, diagnostic.number)
    plan = {
        "identity": router.data_model.identity,
        "required": required_inputs(router, kind, target, diagnostic.seconds),
        "optional": COMMON_INPUTS | (PING_INPUTS if kind == "latency" else SPEED_INPUTS),
        "speed": None if kind == "latency" else _speed_plan(router, diagnostic),
        "was_cut_off": was_cut_off,  # GenieACS ended the last try, so the device refused nothing in it.
    }
    return ["fcc_start", router.data_model.objects[kind], diagnostic.number, json.dumps(plan)]


def required_inputs(router: Router, kind: Kind, target: str = "", seconds: float = 0) -> Document:
    """Give the inputs without which this device cannot run the test. Preflight needs only their names."""
    inputs: Document = {TARGET[kind]: target}
    if kind == "latency":
        inputs |= {"NumberOfRepetitions": 1, "Timeout": math.ceil(seconds * 1000)}
    if kind == "upload":
        inputs["TestFileLength"] = "{bytes}"
    if interface := interface_for(router):
        inputs["Interface"] = interface
    return inputs


def _speed_plan(router: Router, diagnostic: Diagnostic) -> Document:
    """Give start.js the figures for every kind of device. Only the script sees what this device supports."""
    configured = quirks_of(router).connections
    spellings = "DiagnosticMaxConnections", "DiagnosticsMaxConnections"
    return {
        "ways_to_count": ways_to_count(diagnostic.kind),
        "sizable": diagnostic.kind == "upload" or "{bytes}" in diagnostic.target,
        **_figures(diagnostic, MAX_BYTES),
        "in_64_bits": _figures(diagnostic, MAX_BYTES_IN_64_BITS),
        "connections": configured or CONNECTIONS,
        "maximums": router.data_model.capability(diagnostic.kind, *spellings),
        "assumed_maximum": configured or ASSUMED_MAX_CONNECTIONS,
    }


def _figures(diagnostic: Diagnostic, max_bytes: int) -> Document:
    """Size a test by time and one by size so that neither moves over `max_bytes` on all its connections."""
    size = min(math.ceil(diagnostic.mbps * 1_000_000 / 8 * diagnostic.seconds), max_bytes)
    # One slow result must not let the next test run so long that its count wraps at the line's full speed.
    seconds_to_limit = max_bytes * 8 / (max(diagnostic.mbps, diagnostic.sold_mbps) * 1_000_000)
    return {
        "sized_bytes": size,
        "timed_bytes": max(size, TIMED_BYTES),
        # The time keeps to the limit too, for a file whose size we do not choose.
        "seconds": math.ceil(min(diagnostic.seconds, MAX_TIMED_SECONDS, seconds_to_limit)),
    }


def stop_call(router: Router, diagnostic: Diagnostic) -> ScriptCall:
    """Make the call of scripts/stop.js, which sets one input to a value that no start uses."""
    path = router.data_model.objects[diagnostic.kind]
    if diagnostic.kind == "latency":
        return ["fcc_stop", diagnostic.number, f"{path}.NumberOfRepetitions", 2]
    server = "/".join(diagnostic.target.split("/")[:3])
    return ["fcc_stop", diagnostic.number, f"{path}.{TARGET[diagnostic.kind]}", f"{server}/stopped"]


def numbered_url(url: str, number: int) -> str:
    """Add a test's number to an HTTP URL. A new URL frees a device that is stuck, and no cache has it."""
    return with_parameter(url, f"fcc={number}")


def interface_for(router: Router) -> str | None:
    """Return the value for a test's Interface, or None if the model needs its WAN named and none is known."""
    interface = quirks_of(router).interface
    return find_wan(router).interface if interface == "wan" else interface

"""A gateway to made-up devices, for trying the product without an ACS.

A device's line follows from its name, and each result from the test's number, so every worker agrees.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from fcc_models.api.devices import LocationCheck
from fcc_models.definition import Definition
from fcc_workers.prober.gateway import Cause, Counters, Diagnostic, Failure, Ping, Transfer
from fcc_workers.prober.plan import fraction, seconds

SEED = 62  # Gives the demo's ten devices some lines of each type.
SHARES = {"offline": 0.04, "busy": 0.06, "slow": 0.10, "fast": 0.80}  # Of all devices, by type of line.
OFFLINE = Failure(Cause.OFFLINE, "the simulated device does not answer")


def character(device: str) -> str:
    """Return the device's type of line: the key of SHARES that its name holds, or else one drawn by share."""
    if named := [word for word in SHARES if word in device.lower()]:
        return named[0]
    draw = fraction(device, SEED)
    for word, share in SHARES.items():
        if (draw := draw - share) < 0:
            return word
    return "fast"


class Simulated:
    """A `Gateway`, whose docstrings say what each method promises."""

    simulated = True
    call_seconds = 2.0

    def identify(self, devices: Sequence[str]) -> Mapping[str, str]:
        return {}

    def counters(self, device: str) -> Counters | Failure:
        if character(device) == "offline":
            return OFFLINE
        now = datetime.now(UTC)
        count = int(now.timestamp() * (50_000_000 if character(device) == "busy" else 1000))
        return Counters(count, count, now)

    def start(self, diagnostic: Diagnostic, within: float) -> Failure | None:
        return OFFLINE if character(diagnostic.device) == "offline" else None

    def collect(self, diagnostics: Sequence[Diagnostic]) -> Sequence[Transfer | Ping | Failure | None]:
        return [_outcome(diagnostic) for diagnostic in diagnostics]

    def refresh(self, diagnostic: Diagnostic) -> Failure | None:
        return None

    def stop(self, diagnostic: Diagnostic) -> Failure | None:
        return None

    def preflight(self, definition: Definition) -> Iterator[LocationCheck]:
        for location in definition.locations:
            check = LocationCheck(location_id=location.location_id, device=location.device, known=True)
            check.device_id, check.model_name = location.device, "simulated"
            check.online = character(location.device) != "offline"
            if check.online:
                check.download = check.upload = "by time"
                check.latency, check.counters = "yes", "move"
            else:
                check.problems, check.cause = [str(OFFLINE)], OFFLINE.cause
            yield check


def _outcome(test: Diagnostic) -> Transfer | Ping | Failure:
    """Make up a result. Part of it is fixed for the device's line, and part varies from test to test."""
    if character(test.device) == "offline":
        return OFFLINE
    slow = character(test.device) == "slow"
    line, noise = fraction(test.device, "line"), fraction(test.device, test.number)
    if test.kind != "latency":
        share = (0.55 if slow else 0.95) + 0.15 * line + 0.15 * noise
        count = max(1, round(test.mbps * share * 1e6 / 8 * test.seconds))
        return Transfer(test.requested_at, test.requested_at + seconds(test.seconds), count)
    if slow and noise > 0.97:
        return Ping(0, 1, 0)
    return Ping(1, 0, round(55 + 25 * line + 40 * noise if slow else 8 + 25 * line + 10 * noise, 1))

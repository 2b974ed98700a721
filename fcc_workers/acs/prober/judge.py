"""Whether what a device says is a measurement, and whether its line is in use. Pure."""

from datetime import datetime
from typing import Any

from fcc_workers.acs.prober.gateway import Cause, Counters, Diagnostic, Failure, Ping, Transfer
from fcc_workers.acs.prober.plan import seconds

# Devices that do not know the time count from the year 1 or 1970.
FIRST_REAL_YEAR = 2000
FASTEST_BITS_PER_SECOND = 100e9
SATURATED = (2**32 - 1, 2**64 - 1)

Measurement = dict[str, Any]


def latency(ping: Ping, diagnostic: Diagnostic) -> Measurement | Failure:
    if (ping.answered, ping.lost) not in ((1, 0), (0, 1)):
        return Failure(Cause.NONSENSE, f"of one ping, {ping.answered} answered and {ping.lost} lost")
    measured = {"started_at": diagnostic.requested_at, "packets_sent": 1, "packets_received": ping.answered}
    if ping.lost:
        return measured
    if ping.milliseconds is None or not 0 <= ping.milliseconds < 65535:
        return Failure(Cause.NONSENSE, f"a ping answered in {ping.milliseconds} ms")
    return measured | {"latency_ms": ping.milliseconds}


def speed(
    transfer: Transfer, diagnostic: Diagnostic, now: datetime, slot_end: datetime
) -> Measurement | Failure:
    """The device's clock gives the length. It gives the start too, but only where it agrees with ours."""
    began, ended, count = transfer.began_at, transfer.ended_at, transfer.bytes
    if not began or not ended or min(began.year, ended.year) < FIRST_REAL_YEAR:
        return Failure(Cause.NONSENSE, "the device does not know when the test ran: check its time server")
    length = ended - began
    if length < seconds(0.001):
        return Failure(Cause.NONSENSE, "the test did not end after it began")
    if length > now - diagnostic.requested_at + seconds(2):  # Some clocks have whole seconds only.
        return Failure(Cause.NONSENSE, f"the test lasted {length}, which is longer than we waited for it")
    if not count or not 0 < count * 8 <= FASTEST_BITS_PER_SECOND * length.total_seconds():
        return Failure(Cause.NONSENSE, f"{count} bytes in {length.total_seconds():g} s")
    if not diagnostic.requested_at <= began < min(now - length, slot_end):
        began = diagnostic.requested_at
    return {"started_at": began, "ended_at": began + length, "bytes": count}


def load_kbps(before: Counters, after: Counters, kind: str) -> float | None:
    """The line's load in the test's direction, or None if these two readings cannot tell.

    A counter that fell has wrapped or was reset, and nothing says which. One that stands still is stuck,
    because our own session must have moved it.
    """
    first, second = (before.received, after.received) if kind == "download" else (before.sent, after.sent)
    elapsed = (after.at - before.at).total_seconds()
    if elapsed <= 0 or second in SATURATED or after.received < before.received or after.sent < before.sent:
        return None
    bits_per_second = (second - first) * 8 / elapsed
    return bits_per_second / 1000 if 0 < bits_per_second <= FASTEST_BITS_PER_SECOND else None

"""Turn what a device says into a measurement, unless it cannot be true. No I/O.

A slow result is never refused for being slow: that would hide a failing line as a lost slot.
"""

from datetime import datetime, timedelta
from typing import Any

from fcc_workers.prober.gateway import SATURATED_COUNTS, Cause, Counters, Diagnostic, Failure, Ping, Transfer
from fcc_workers.prober.plan import host, seconds

FASTEST_BITS_PER_SECOND = 100e9
FASTEST_REPLY_MS = 0.1  # A time below this is in another unit. A device with whole milliseconds may give 0.
# Devices count HTTP's headers, and some the packets' headers too, so a count may miss its size by this much.
SIZE_TOLERANCE, HEADER_BYTES = 0.1, 64_000

Measurement = dict[str, Any]  # The measured fields of a result report.


def latency(ping: Ping, diagnostic: Diagnostic) -> Measurement | Failure:
    """Check a ping. One that was lost is a measurement too, and has no latency."""
    if (ping.answered, ping.lost) not in ((1, 0), (0, 1)):
        return Failure(Cause.NONSENSE, f"of one ping, {ping.answered} answered and {ping.lost} lost")
    measured = {"started_at": diagnostic.requested_at, "packets_sent": 1, "packets_received": ping.answered}
    if ping.lost:
        return measured
    timeout = diagnostic.seconds * 1000
    if ping.milliseconds != 0 and not FASTEST_REPLY_MS <= (ping.milliseconds or 0) <= timeout:
        return Failure(
            Cause.NONSENSE, f"a ping answered in {ping.milliseconds} ms, with a timeout of {timeout:g} ms"
        )
    return measured | {"latency_ms": ping.milliseconds}


def speed(
    transfer: Transfer, diagnostic: Diagnostic, now: datetime, slot_end: datetime
) -> Measurement | Failure:
    """Check a speed test. Its length is by the device's clock, which may be wrong as long as it is steady.

    The device's start time is kept only if it fits our own clock. Otherwise the time of our request is used.
    """
    began, ended, count = transfer.began_at, transfer.ended_at, transfer.bytes
    if not began or not ended:
        return Failure(Cause.NONSENSE, "the device does not say when the test began and ended")
    length = ended - began
    if length < seconds(0.001):
        return Failure(Cause.NONSENSE, "the test did not end after it began")
    if length > now - diagnostic.requested_at + seconds(2):  # Some clocks have whole seconds only.
        return Failure(Cause.NONSENSE, f"the test lasted {length}, which is longer than we waited for it")
    moved = f"{count} bytes in {length.total_seconds():g} s"
    if (
        not count
        or count in SATURATED_COUNTS
        or not 0 < count * 8 <= FASTEST_BITS_PER_SECOND * length.total_seconds()
    ):
        return Failure(Cause.NONSENSE, moved)
    unsent = count < (transfer.requested_bytes or 0) * (1 - SIZE_TOLERANCE)
    if diagnostic.kind == "upload" and unsent and ended_at_once(diagnostic, length):
        return answered_early(diagnostic)
    if not _fits_request(transfer, diagnostic, count, length):
        limit = f" or {diagnostic.seconds:g} s" if transfer.timed else ""
        size = f"{transfer.requested_bytes} bytes" if transfer.requested_bytes else "a whole file"
        return Failure(Cause.NONSENSE, f"{moved}, in a test of {size}{limit}")
    if not diagnostic.requested_at <= began < min(now - length, slot_end):
        began = diagnostic.requested_at
    return {"started_at": began, "ended_at": began + length, "bytes": count}


def ended_at_once(diagnostic: Diagnostic, length: timedelta) -> bool:
    """Whether a speed test took under a tenth of the time that it was meant to take."""
    return length < seconds(diagnostic.seconds / 10)


def answered_early(diagnostic: Diagnostic) -> Failure:
    """The failure of an upload that ended without its file: the server's answer stops a device's clock."""
    server = host(diagnostic.target)
    detail = f"the test server {server} answered the upload before the whole file was known to be sent"
    return Failure(Cause.NONSENSE, detail)


def _fits_request(transfer: Transfer, diagnostic: Diagnostic, count: int, length: timedelta) -> bool:
    """Whether the count agrees with the requested size. A wrapped count does not, nor one in another unit."""
    size = transfer.requested_bytes
    # A slow line moves few bytes, but takes its time. A few bytes at once are a web page in the file's place.
    only_a_page = count < HEADER_BYTES and ended_at_once(diagnostic, length)
    if size is None:
        return not only_a_page
    # By the standard, the time takes the place of an upload's length, so a fast line may send more.
    may_exceed_size = transfer.timed and diagnostic.kind == "upload"
    if count > size * (1 + SIZE_TOLERANCE) + HEADER_BYTES and not may_exceed_size:
        return False
    # A test by time may leave part of its file. If it also took almost no time, the unit of time is wrong.
    ended_by_time = transfer.timed and length >= seconds(diagnostic.seconds / 100) and not only_a_page
    return ended_by_time or count >= size * (1 - SIZE_TOLERANCE)


def mbps(measurement: Measurement) -> float:
    """The speed that a download or upload measured."""
    length = measurement["ended_at"] - measurement["started_at"]
    return float(measurement["bytes"] * 8 / length.total_seconds() / 1e6)


def load_kbps(before: Counters, after: Counters, kind: str) -> float | None:
    """The line's load in the test's direction, or None if these two readings cannot tell.

    A counter that fell has wrapped or was reset, and nothing says which. One that stands still is stuck,
    because our own session must have moved it.
    """
    first, second = (before.received, after.received) if kind == "download" else (before.sent, after.sent)
    elapsed = (after.at - before.at).total_seconds()
    fell = after.received < before.received or after.sent < before.sent
    if before.path != after.path or elapsed <= 0 or fell or second in SATURATED_COUNTS:
        return None
    bits_per_second = (second - first) * 8 / elapsed
    return bits_per_second / 1000 if 0 < bits_per_second <= FASTEST_BITS_PER_SECOND else None

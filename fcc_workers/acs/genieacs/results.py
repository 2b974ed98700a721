"""Reads the result that a finished ping or TR-143 speed test has left on a device."""

import re
from collections.abc import Callable
from datetime import timedelta

from fcc_workers.acs.genieacs.datamodels import BYTE_COUNTS, TARGET
from fcc_workers.acs.genieacs.inputs import numbered_url
from fcc_workers.acs.genieacs.parameters import Parameter, Router
from fcc_workers.acs.genieacs.quirks import quirks_of
from fcc_workers.prober import measurements
from fcc_workers.prober.gateway import Cause, Diagnostic, Failure, Ping, Transfer

Lookup = Callable[[str], Parameter]  # Gives a parameter of the diagnostic's object by its name.


def outcome(router: Router, diagnostic: Diagnostic) -> Transfer | Ping | Failure | None:
    """Read how the diagnostic that the device is armed with ended. None until GenieACS has read its end."""
    path = router.data_model.objects[diagnostic.kind]

    def result(name: str) -> Parameter:
        return router.parameter(f"{path}.{name}")

    state = result("DiagnosticsState")
    if state.text in (None, "Requested"):
        return None
    if state.text == "None":
        return Failure(Cause.DEVICE_ERROR, "it dropped the test, as on a reboot")
    if state.text not in ("Complete", "Completed"):
        cause = Cause.TIMED_OUT if state.text == "Error_Timeout" else Cause.DEVICE_ERROR
        return Failure(cause, f"{state.text:.100}")
    # The carrier's own scripts may read only a part. A value read before the state may be stale.
    if any(found.value is not None and found.read_at < state.read_at for found in router.children(path)):
        return None
    target = result(TARGET[diagnostic.kind]).text or ""
    match = re.fullmatch(_target_pattern(diagnostic), target)
    if target and not match:
        return Failure(Cause.DEVICE_ERROR, "someone else's diagnostic took the place of ours")
    if diagnostic.kind == "latency":
        return _ping(router, result)
    size_in_url = int(match[1]) if match and match.groups() else None
    size = result("TestFileLength").count if diagnostic.kind == "upload" else size_in_url
    return _transfer(router, diagnostic, result, size)


def last_ping(router: Router) -> Ping | Failure:
    """Read the result of the last ping that GenieACS has from the device, whoever asked for it."""
    return _ping(router, lambda name: router.parameter(f"{router.data_model.objects['latency']}.{name}"))


def _target_pattern(diagnostic: Diagnostic) -> str:
    """Make a pattern for the host or URL that the start set. Its group is the size in place of {bytes}."""
    if diagnostic.kind == "latency":
        return re.escape(diagnostic.target)
    parts = numbered_url(diagnostic.target, diagnostic.number).split("{bytes}")
    return "([0-9]{1,11})".join(map(re.escape, parts))


def _ping(router: Router, result: Lookup) -> Ping | Failure:
    milliseconds: float | None = result("AverageResponseTime").count
    if milliseconds and quirks_of(router).ping_unit == "us":
        milliseconds /= 1000
    if microseconds := result("AverageResponseTimeDetailed").count:
        detailed = microseconds / 1000
        # Rounding explains a small factor between the two. A large one means that either has the wrong unit.
        if milliseconds and not 1 / 100 < milliseconds / detailed < 100:
            return Failure(Cause.NONSENSE, f"it timed the ping as both {milliseconds:g} and {detailed:g} ms")
        milliseconds = detailed
    return Ping(result("SuccessCount").count, result("FailureCount").count, milliseconds)


def _transfer(router: Router, diagnostic: Diagnostic, result: Lookup, size: int | None) -> Transfer | Failure:
    """Read a speed test in which each connection was asked to move `size` bytes."""
    began, ended = result("BOMTime").instant, result("EOMTime").instant
    timed = bool(result("TimeBasedTestDuration").count)
    requested = size and size * (result("NumberOfConnections").count or 1)
    moved, under_full_loading = (result(name).count for name in BYTE_COUNTS[diagnostic.kind])
    # The period of full loading is a part of the test. If its count is far above the whole test's, one of
    # the two has wrapped or is in another unit. In a test by time, nothing else would show that.
    if moved and under_full_loading and under_full_loading > moved * 2:
        return Failure(Cause.NONSENSE, f"it counted {moved} bytes in all, and {under_full_loading} in a part")
    if not moved and diagnostic.kind == "upload" and not timed:
        # The first TR-143 has no TestBytesSent, and some devices leave it at 0. The file's size stands in.
        if not _whole_file_left(diagnostic, result, requested or 0):
            return measurements.answered_early(diagnostic)
        moved = requested
    elif not moved and under_full_loading and began and ended:
        period = _full_loading_period(result("PeriodOfFullLoading").count or 0, ended - began)
        moved, ended = under_full_loading, began + period if period else None
        requested = requested if timed else None
    model = " ".join(filter(None, [router.manufacturer, router.model_name]))
    return Transfer(began, ended, moved, requested, timed, model or None)


def _whole_file_left(diagnostic: Diagnostic, result: Lookup, size: int) -> bool:
    """Say whether to believe that an upload by size, whose bytes the device did not count, sent all of them.

    A device also reports success when the server answers before the file has arrived. TotalBytesSent can
    show that, but is never the test's own count: it includes the subscriber's traffic, and is often 0.
    """
    began, ended, total = result("BOMTime").instant, result("EOMTime").instant, result("TotalBytesSent").count
    if began and ended and measurements.ended_at_once(diagnostic, ended - began):
        return (total or 0) >= size * (1 - measurements.SIZE_TOLERANCE)
    return not total or total >= size / 2  # The total may lag: some devices update it once a second.


def _full_loading_period(count: int, whole_test: timedelta) -> timedelta | None:
    """Read PeriodOfFullLoading in the unit that makes it a part of the whole test, or None if none does.

    The standard says microseconds, but some firmware gives whole seconds and drops the fraction. The period
    is then taken to be as long as it can have been, so that no speed is overstated.
    """
    whole = whole_test.total_seconds()
    for unit in (1e-6, 1e-3, 1):
        # A clock with whole seconds can make the whole test look up to a second too short.
        if count and whole / 10 <= count * unit <= whole + 1:
            return timedelta(seconds=min(count + 1, whole) if unit == 1 else count * unit)
    return None

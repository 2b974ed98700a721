"""Reads the byte counters of a device's WAN, from which the prober tells whether the line is in use."""

import time
from contextlib import suppress
from itertools import chain

from fcc_workers.acs.genieacs import install, survey, tasks
from fcc_workers.acs.genieacs.nbi import Nbi, NbiError
from fcc_workers.acs.genieacs.parameters import Router
from fcc_workers.acs.genieacs.quirks import quirks_of
from fcc_workers.acs.genieacs.wan import find_wan
from fcc_workers.prober.gateway import SATURATED_COUNTS, Cause, Counters, Failure

# A counter that does not work stays at 0, or at the largest value that it can hold.
DEAD_COUNTER_VALUES = 0, *SATURATED_COUNTS
NO_WAN = Failure(Cause.UNSUPPORTED, "its parameters do not say which interface is the WAN")


def read(nbi: Nbi, router: Router, key: str) -> Counters | Failure:
    """Read the best counter of the device's WAN. `key` names our tasks in GenieACS's queue.

    Many devices count on only one layer of the WAN, so all layers are read. The best counter is the first
    that moved since the last reading, because our own sessions move any counter that works. If no counter
    moved, the WAN may have changed, and the device is surveyed again.
    """
    if not survey.is_current(nbi, router):
        return _survey_and_read(nbi, router, key)
    counters, moved = _read_layers(nbi, router, key, discover=False)
    if moved or (isinstance(counters, Failure) and counters.cause != Cause.UNSUPPORTED):
        return counters
    # Counters that never move are surveyed at every reading, so a survey that fails must not cost the test.
    with suppress(NbiError):
        if isinstance(found := _survey_and_read(nbi, router, key), Counters):
            return found
    return counters


def _survey_and_read(nbi: Nbi, router: Router, key: str) -> Counters | Failure:
    surveyed = survey.run(nbi, router, key)
    return surveyed if isinstance(surveyed, Failure) else _read_layers(nbi, surveyed, key, discover=True)[0]


def watch(nbi: Nbi, router: Router, key: str, seconds: float) -> tuple[Counters | Failure, bool]:
    """Read a surveyed device's counters twice, `seconds` apart. Return the best, and whether it moved."""
    first, _ = _read_layers(nbi, router, key, discover=True)
    if isinstance(first, Failure):
        return first, False
    time.sleep(seconds)
    return _read_layers(nbi, router, key, discover=False)


def _read_layers(nbi: Nbi, router: Router, key: str, *, discover: bool) -> tuple[Counters | Failure, bool]:
    """Return the best of the counters that the last survey found, and whether it moved.

    With `discover`, the device is asked which counters exist. Otherwise GenieACS goes by its cache.
    """
    configured = _both_directions(path) if (path := quirks_of(router).wan_counter) else ()
    before = survey.load(nbi, router, *configured)
    pairs = [configured] if configured else [_both_directions(path) for path in find_wan(before).counters]
    if not pairs:
        return NO_WAN, False
    if failure := tasks.run(nbi, router, key, ["fcc_read", discover, *chain(*pairs)]):
        return failure, False
    after = survey.load(nbi, router, *configured)
    readings = [reading for pair in pairs if (reading := _reading(after, *pair))]
    fresh = [reading for reading in readings if reading.at > before.parameter(str(reading.path)).read_at]
    if not fresh:
        missing = Failure(Cause.UNSUPPORTED, f"it has no counter at {pairs[0][0]}")
        stale = Failure(Cause.TIMED_OUT, "GenieACS did not read its counters anew")
        return install.NOT_INSTALLED if install.outdated(nbi) else stale if readings else missing, False
    for reading in fresh:
        last = _reading(before, *_both_directions(str(reading.path)))
        if last and last.received != reading.received and last.sent != reading.sent:
            return reading, True
    return min(fresh, key=lambda reading: reading.received in DEAD_COUNTER_VALUES), False


def _reading(router: Router, received_path: str, sent_path: str) -> Counters | None:
    received, sent = router.parameter(received_path), router.parameter(sent_path)
    if received.count is None or sent.count is None:
        return None
    return Counters(received.count, sent.count, received.read_at, received_path)


def _both_directions(received_path: str) -> tuple[str, str]:
    return received_path, "Sent".join(received_path.rsplit("Received", 1))

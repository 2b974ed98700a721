"""The probe task: run a batch for each ACS, begin its calls, and give their responses to its next batch.

The task never waits for a slow device or ACS. A thread stores the responses to calls that outlast the task,
and a call that dies with its worker is made again when its lease runs out.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from math import inf
from threading import Thread

from fcc_workers.prober.batch import BatchResult
from fcc_workers.prober.calls import CallsInFlight, wait_for_calls
from fcc_workers.prober.runner import Runner, acss_with_work, finish_activations
from fcc_workers.prober.state import NamedGateway
from fcc_workers.settings import settings

log = logging.getLogger(__name__)

LEAST_PAUSE_SECONDS = 0.05  # Between batches, unless there is a backlog, so that each has enough to write.
BACKLOG_SECONDS = 5  # The longest that one task works off a backlog.


def probe(gateway_of: Callable[[str], NamedGateway]) -> dict[str, int]:
    """Do one tick's work, and count the calls made, the slots closed and the activations finished."""
    in_flight: dict[str, CallsInFlight] = {}
    try:
        counts = _run_batches(gateway_of, in_flight)
    finally:
        if late := [calls for calls in in_flight.values() if calls.pending]:
            Thread(target=_store_late_responses, args=(late,), name="prober", daemon=True).start()
        finished = finish_activations()  # Also after an error, or one bad device could delay them all.
    return {**counts, "finished": finished}


def _run_batches(
    gateway_of: Callable[[str], NamedGateway], in_flight: dict[str, CallsInFlight]
) -> Counter[str]:
    """Run batches for up to half a tick: one test takes several batches, and a slot may last only a tick.

    The ACSs take turns, so that a backlog of one ACS's devices holds up no other's.
    """
    began, counts = time.monotonic(), Counter(calls=0, results=0)
    half_a_tick, look_again = min(settings().tick_seconds, 1) / 2, True
    while True:
        if look_again:
            for acs in acss_with_work(half_a_tick):
                if acs not in in_flight:
                    in_flight[acs] = CallsInFlight(gateway_of(acs))
        turns = list(in_flight.values())
        results = [
            Runner(calls.named, calls.begin).advance_devices(calls.take_completed()) for calls in turns
        ]
        for result in results:
            counts.update(calls=len(result.calls), results=result.results)
        # A backlog keeps this task running for over half a tick, in which other ACSs' devices fall due.
        look_again = any(result.backlog for result in results)
        pause = 0 if look_again else _pause(results, any(calls.pending for calls in turns))
        if time.monotonic() - began + pause > (BACKLOG_SECONDS if look_again else half_a_tick):
            return counts
        wait_for_calls(turns, pause)


def _pause(results: Sequence[BatchResult], calls_pending: bool) -> float:
    """Decide how many seconds to wait before the next batches, when none has a backlog."""
    idle_seconds = min((result.idle_seconds for result in results), default=inf)
    return LEAST_PAUSE_SECONDS if calls_pending else max(idle_seconds, LEAST_PAUSE_SECONDS)


def _store_late_responses(in_flight: Sequence[CallsInFlight]) -> None:
    """Store the responses that come after the task has returned. The next task makes the next calls."""
    while any(calls.pending for calls in in_flight):
        wait_for_calls(in_flight, LEAST_PAUSE_SECONDS)
        for calls in in_flight:
            if completed := calls.take_completed():
                try:
                    Runner(calls.named, make_calls=None).advance_devices(completed)
                except Exception:
                    log.exception("A batch of late responses failed")

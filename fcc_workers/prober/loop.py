"""The probe task: run a batch, begin its calls, and give their responses to the next batch.

The task never waits for a slow device. A thread stores the responses to calls that outlast it, and a call
that dies with its worker is made again when its lease runs out.
"""

import logging
import time
from collections import Counter
from threading import Thread

from fcc_workers.prober.batch import BatchResult
from fcc_workers.prober.calls import CallsInFlight
from fcc_workers.prober.gateway import Gateway
from fcc_workers.prober.runner import Runner
from fcc_workers.settings import settings

log = logging.getLogger(__name__)

LEAST_PAUSE_SECONDS = 0.05  # Between batches, unless there is a backlog, so that each has enough to write.
BACKLOG_SECONDS = 5  # The longest that one task works off a backlog.


def probe(gateway: Gateway) -> dict[str, int]:
    """Do one tick's work, and count the calls made, the slots closed and the activations finished."""
    calls = CallsInFlight(gateway)
    runner = Runner(gateway, calls.begin)
    try:
        counts = _run_batches(runner, calls)
    finally:
        if calls.pending:
            Thread(target=_store_late_responses, args=(calls,), name="prober", daemon=True).start()
        finished = runner.finish_activations()  # Also after an error, or one bad device could delay them all.
    return {**counts, "finished": finished}


def _run_batches(runner: Runner, calls: CallsInFlight) -> Counter[str]:
    """Run batches for up to half a tick, as a test takes several and a slot may be as short as a tick."""
    began, counts = time.monotonic(), Counter(calls=0, results=0)
    while True:
        result = runner.advance_devices(calls.take_completed())
        counts.update(calls=len(result.calls), results=result.results)
        pause = _pause(result, bool(calls.pending), time.monotonic() - began)
        if pause is None:
            return counts
        calls.wait(pause)


def _pause(result: BatchResult, calls_pending: bool, elapsed: float) -> float | None:
    """Decide how many seconds to wait before the next batch. None leaves it to the next task."""
    if result.backlog:
        return 0 if elapsed < BACKLOG_SECONDS else None
    pause = LEAST_PAUSE_SECONDS if calls_pending else max(result.idle_seconds, LEAST_PAUSE_SECONDS)
    return pause if elapsed + pause <= min(settings().tick_seconds, 1) / 2 else None


def _store_late_responses(calls: CallsInFlight) -> None:
    """Store the responses that come after the task has returned. The next task makes the next calls."""
    runner = Runner(calls.gateway, make_calls=None)
    while calls.pending:
        calls.wait(LEAST_PAUSE_SECONDS)
        if completed := calls.take_completed():
            try:
                runner.advance_devices(completed)
            except Exception:
                log.exception("A batch of late responses failed")

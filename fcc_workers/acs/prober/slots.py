"""The ways in which a slot ends. Each writes one result and moves the probe on, and nothing else does."""

from datetime import datetime

from fcc_models.fields import instant
from fcc_workers.acs.prober.gateway import Cause, Failure
from fcc_workers.acs.prober.judge import Measurement
from fcc_workers.acs.prober.plan import seconds
from fcc_workers.acs.prober.state import Probe, Round, Tries


def succeed(round: Round, probe: Probe, measurement: Measurement) -> None:
    _close(round, probe, {"status": "ok", "detail": probe.tries.remark, **measurement})


def fail(round: Round, probe: Probe, failure: Failure) -> None:
    tries, status = probe.tries, "failed"
    if failure.cause is Cause.LINE_BUSY:
        # Cross-talk excuses a slot, so it must have been tried from early on until its end.
        last_try = tries.next_at or round.now
        if tries.deferred_in_time and last_try + 2 * probe.plan.retry >= probe.plan.last_start(probe.slot_at):
            status = "crosstalk"
        else:
            failure = Failure(failure.cause, f"{failure.detail}, but not tried throughout the slot")
    started_at = tries.first_at or probe.slot_at
    _close(round, probe, {"status": status, "detail": str(failure), "started_at": started_at})


def retry(round: Round, probe: Probe, failure: Failure, tried_at: datetime) -> None:
    """A speed test that did not start is tried again while its slot lasts. A ping has its next slot."""
    probe.tries.failure, probe.tries.next_at = failure, max(tried_at + probe.plan.retry, round.now)
    probe.tries.cleared_until = probe.tries.remark = None
    if probe.kind == "latency" or probe.tries.next_at >= probe.plan.last_start(probe.slot_at):
        fail(round, probe, failure)


def _close(round: Round, probe: Probe, result: Measurement) -> None:
    if probe.done:  # A stop cut this slot short, and the next activation may be at it already.
        return
    # Instants are stored in whole milliseconds, which must not put a result outside its slot.
    first = max(probe.slot_at, probe.plan.starts_at) + seconds(0.000999)
    earliest = instant(min(first, probe.plan.slot_end(probe.slot_at) - seconds(0.000001)))
    shift = max(earliest, instant(result["started_at"])) - result["started_at"]
    times: Measurement = {
        key: (result[key] + shift).isoformat() for key in ("started_at", "ended_at") if key in result
    }
    about = {"activation_id": probe.activation_id, "location_id": probe.location_id, "kind": probe.kind}
    round.reports.append({"type": "result", **about, "target": probe.plan.host, **result, **times})
    probe.slot_at += probe.plan.every
    probe.tries = Tries()

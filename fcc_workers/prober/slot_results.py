"""The only ways in which a slot ends. Each reports one result, and moves the probe to its next slot."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from fcc_models.fields import instant
from fcc_workers.prober.gateway import Cause, Failure
from fcc_workers.prober.measurements import Measurement
from fcc_workers.prober.plan import seconds
from fcc_workers.prober.state import Batch, Probe, ProbedDevice, Tries

MOST_REPORTS = 5000  # After an outage, the slots that it cost are closed over several batches.
NO_TIME = Failure(Cause.NOT_TRIED, "the test would have run past the activation's end")


def succeed(batch: Batch, probe: Probe, measurement: Measurement) -> None:
    """End the probe's slot with a measurement."""
    _close(batch, probe, {"status": "ok", "detail": probe.tries.remark, **measurement})


def fail(batch: Batch, probe: Probe, failure: Failure) -> None:
    """End the probe's slot as `failed`, or as `crosstalk` if the line was busy from early on to its end."""
    tries, status = probe.tries, "failed"
    if failure.cause is Cause.LINE_BUSY:
        last_try = tries.next_at or batch.now
        if tries.deferred_in_time and last_try + 2 * probe.plan.retry >= probe.last_start:
            status = "crosstalk"
        else:
            failure = Failure(failure.cause, f"{failure.detail}, but not tried throughout the slot")
    why = {"cause": failure.cause.value, "detail": str(failure)}
    _close(batch, probe, {"status": status, "started_at": tries.first_at or probe.slot_at, **why})


def retry_or_fail(batch: Batch, probe: Probe, failure: Failure, tried_at: datetime) -> None:
    """Plan another try of a speed test that did not start, if its slot has room. A ping gets only one."""
    tries = probe.tries
    failure, tries.next_at = tries.note(failure), max(tried_at + probe.plan.retry, batch.now)
    tries.cleared_until = tries.remark = None
    if probe.kind == "latency" or tries.next_at >= probe.last_start:
        fail(batch, probe, failure)


def fail_overdue(batch: Batch, device: ProbedDevice, reason: Callable[[datetime], Failure]) -> None:
    """Fail each slot in which it is too late to start, and drop the probes that have no slot left.

    `reason` explains an untried slot, given its start. The probe of the device's job is left to that job.
    """
    busy = device.job and device.probe_of(device.job)
    for probe in device.probes:
        if probe is not busy:
            _fail_overdue_slots(batch, probe, reason)
    device.probes = [probe for probe in device.probes if probe is busy or not probe.done]


def _fail_overdue_slots(batch: Batch, probe: Probe, reason: Callable[[datetime], Failure]) -> None:
    while not probe.done and len(batch.reports) < MOST_REPORTS:
        slot, last_start = probe.slot_at, probe.last_start
        if batch.now < max(slot, last_start):
            return
        never_had_time = last_start <= max(slot, probe.plan.starts_at)
        fail(batch, probe, probe.tries.failure or (NO_TIME if never_had_time else reason(slot)))


def _close(batch: Batch, probe: Probe, result: dict[str, Any]) -> None:
    if probe.done:  # A stop cut this slot short, and the next activation may be testing it already.
        return
    slots = probe.plan.slots
    number = slots.number_at(probe.slot_at)
    # Instants are stored in whole milliseconds, which must not put a result outside its slot.
    first = max(probe.slot_at, probe.plan.starts_at) + seconds(0.000999)
    earliest = instant(min(first, slots.end(number) - seconds(0.000001)))
    shift = max(earliest, instant(result["started_at"])) - result["started_at"]
    times: dict[str, str] = {
        key: (result[key] + shift).isoformat() for key in ("started_at", "ended_at") if key in result
    }
    about = {"activation_id": probe.activation_id, "location_id": probe.location_id, "kind": probe.kind}
    batch.reports.append({"type": "result", **about, "target": probe.plan.host, **result, **times})
    probe.slot_at, probe.tries = slots.start(number + 1), Tries()

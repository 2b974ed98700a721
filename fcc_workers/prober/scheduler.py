"""Decide what one device does next: go on with its job, or close overdue slots and begin another. No I/O."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from fcc_workers.prober import events, slot_results
from fcc_workers.prober.effects import apply_event
from fcc_workers.prober.events import Happened
from fcc_workers.prober.gateway import Cause, Failure
from fcc_workers.prober.job_table import COLLECTING, Event
from fcc_workers.prober.plan import START_SECONDS, seconds
from fcc_workers.prober.state import Batch, CompletedCall, DeviceJob, GatewayCall, Probe, ProbedDevice

SESSION_WAIT = seconds(0.1)  # How soon a device that found no free session looks again.

NO_WORKER = Failure(Cause.NOT_TRIED, "no probe worker got to it in time")
NO_SESSION = Failure(Cause.NOT_TRIED, "all of the ACS's sessions were in use")
NO_SERVER = Failure(Cause.NOT_TRIED, "the test server was at FCC_SPEED_TESTS_PER_TARGET")
DEVICE_BUSY = Failure(Cause.NOT_TRIED, "an earlier test still held the device")


def advance_device(batch: Batch, device: ProbedDevice, completed: Sequence[CompletedCall]) -> None:
    """Apply the device's response, if it has one, add its next call to the batch, and set when it is due."""
    earlier_job = device.job
    for call, response in completed:
        # A response is dropped if its lease ran out and the call was made again.
        if device.job and call.leased_until == device.leased_until:
            device.leased_until, probe = None, device.probe_of(device.job)
            apply_event(batch, device, probe, events.from_response(batch.now, probe, device.job, response))
    if device.leased_until and device.leased_until > batch.now:
        device.due_at = device.leased_until
        return
    device.leased_until = None
    if device.job:
        probe = device.probe_of(device.job)
        if happened := events.from_clock(batch.now, probe, device.job):
            apply_event(batch, device, probe, happened)
    if not device.job:
        slot_results.fail_overdue(batch, device, partial(_why_untried, earlier_job))
        _begin_job(batch, device)
    if device.job:
        _add_call(batch, device, device.job)


def _why_untried(earlier_job: DeviceJob | None, slot: datetime) -> Failure:
    """Explain a slot that passed without a try, given the job that the device had until now."""
    if not earlier_job:
        return NO_WORKER
    failure = earlier_job.failure
    # Calls to an ACS that hangs keep a job past its deadline. Otherwise, only a lack of workers does.
    if slot < earlier_job.deadline or (failure and failure.cause is Cause.ACS_UNREACHABLE):
        return failure or DEVICE_BUSY
    return NO_WORKER


def _begin_job(batch: Batch, device: ProbedDevice) -> None:
    """Give an idle device the job of its most urgent probe, or else set when to look at it again."""
    now = batch.now
    device.due_at = min(map(_due_at, device.probes), default=None)
    if not device.due_at or device.due_at > now or not batch.may_call:
        return
    open_probes = [p for p in device.probes if max(p.slot_at, p.plan.starts_at) <= now < p.last_start]
    ready = []
    for probe in open_probes:
        if probe.try_at <= now and _waits_for_server(batch, probe):
            probe.tries.note(NO_SERVER)
        elif probe.try_at <= now:
            ready.append(probe)
    if not ready:
        device.due_at = now + device.probes[0].plan.poll
        return
    # This minute's ping goes before a speed test, even if the ping is not due yet. The speed test then has
    # until the end of the next minute before it could cost a ping.
    pings = [probe for probe in open_probes if probe.kind == "latency"]
    probe = min(pings or ready, key=lambda p: (_needs_check(now, p), p.last_start))
    if batch.sessions_free > 0:
        event = Event.CHECK_DUE if _needs_check(now, probe) else Event.TEST_DUE
        apply_event(batch, device, probe, Happened(event))
    else:
        probe.tries.failure = probe.tries.failure or NO_SESSION
        device.due_at = now + SESSION_WAIT


def _due_at(probe: Probe) -> datetime:
    """When the probe next needs its device: for a try, or to fail a slot that has run out of time."""
    return min(probe.try_at, max(probe.slot_at, probe.last_start))


def _needs_check(now: datetime, probe: Probe) -> bool:
    """Whether the line must be checked for cross-talk before this probe's test. Pings are never deferred."""
    until = probe.tries.cleared_until
    return probe.kind != "latency" and (until is None or until <= now)


def _waits_for_server(batch: Batch, probe: Probe) -> bool:
    """Whether a speed test that passed its check finds the test server full.

    The first check does not wait for the server, so that a busy line is found early in the slot.
    """
    checked = probe.tries.cleared_until is not None
    return checked and batch.tests_running[probe.plan.host] >= batch.tests_per_server


def _add_call(batch: Batch, device: ProbedDevice, job: DeviceJob) -> None:
    """Lease the call of the job's step and add it to the batch, unless it has to wait."""
    in_session = job.step not in COLLECTING
    if job.step_at > batch.now or not batch.may_call:
        device.due_at = job.step_at
    elif in_session and batch.sessions_free <= 0:
        device.due_at = batch.now + SESSION_WAIT
    else:
        batch.sessions_free -= in_session
        device.due_at = device.leased_until = batch.lease_ends_at
        within = min(START_SECONDS, (device.probe_of(job).last_start - batch.now).total_seconds())
        batch.calls.append(GatewayCall(job.step, job.diagnostic, batch.lease_ends_at, within))

"""One device's turn: close the slots that are over, then choose its next call. Pure."""

from datetime import UTC, datetime

from fcc_workers.acs.prober import slots
from fcc_workers.acs.prober.answers import Answer, hear
from fcc_workers.acs.prober.gateway import Cause, Diagnostic, Failure
from fcc_workers.acs.prober.plan import seconds
from fcc_workers.acs.prober.state import COLLECTING, Call, Device, Job, Probe, Round

# Numbers keep up with the seconds since then, so that a restored database uses none of them again.
NUMBERS_FROM = datetime(2026, 1, 1, tzinfo=UTC)
START_SECONDS = 10  # A start that the device has not got by then is void.
MOST_REPORTS = 5000  # After an outage, the slots that it cost are closed over several rounds.

NO_WORKER = Failure(Cause.NOT_TRIED, "no probe worker got to it in time")
NO_TIME = Failure(Cause.NOT_TRIED, "the test would have run past the activation's end")
NO_SESSION = Failure(Cause.NOT_TRIED, "all FCC_ACS_SESSIONS were in use")
NO_SERVER = Failure(Cause.NOT_TRIED, "the test server was at FCC_SPEED_TESTS_PER_TARGET")
HELD = Failure(Cause.NOT_TRIED, "an earlier test still held the device")


def take_turn(round: Round, device: Device, answers: list[tuple[Call, Answer]]) -> None:
    before, server = device.job, device.server
    for call, answer in answers:
        if device.job and call.leased_until == device.leased_until:
            device.leased_until = None
            hear(round, device, device.job, answer)
    if device.leased_until and device.leased_until > round.now:
        device.due_at = device.leased_until
        return
    device.leased_until = None
    if device.job:
        _reconsider(round, device, device.job)
    if device.job:
        _call(round, device, device.job)
        return
    if server:
        round.tests_running[server] -= 1
    for probe in device.probes:
        _close_overdue(round, probe, before)
    device.probes = [probe for probe in device.probes if not probe.done]
    _begin_next(round, device)


def _reconsider(round: Round, device: Device, job: Job) -> None:
    """A stop, or the end of the slot, may have overtaken the job."""
    probe = device.holder(job)
    too_late = round.now >= probe.plan.last_start(probe.slot_at)
    if job.step == "count":
        if too_late or probe.stopped_at:
            device.release()
    elif probe.stopped_at and job.step != "stop":
        job.step, job.step_at = "stop", round.now
    elif job.step == "start":  # Its worker died, before or after the call.
        if too_late:
            job.step = "collect"
        else:
            job.deadline = _deadline(round, probe)


def _close_overdue(round: Round, probe: Probe, last_job: Job | None) -> None:
    while not probe.done and len(round.reports) < MOST_REPORTS:
        plan, slot = probe.plan, probe.slot_at
        if round.now < max(slot, plan.last_start(slot)):
            return
        if plan.last_start(slot) <= max(slot, plan.starts_at):
            excuse = NO_TIME
        elif last_job and slot < last_job.deadline:
            excuse = last_job.failure or HELD
        else:
            excuse = NO_WORKER
        slots.fail(round, probe, probe.tries.failure or excuse)


def _begin_next(round: Round, device: Device) -> None:
    now = round.now
    device.due_at = min(map(_due_at, device.probes), default=None)
    if not device.due_at or device.due_at > now or not round.calling:
        return
    open_ = [
        p for p in device.probes if max(p.slot_at, p.plan.starts_at) <= now < p.plan.last_start(p.slot_at)
    ]
    wanting = [probe for probe in open_ if probe.try_at <= now and _may_try(round, probe)]
    if wanting:
        # The open latency slot goes first, even ahead of its time. A speed test then has until the end of
        # the next one, a whole period and more, before it can cost a ping.
        pings = [probe for probe in open_ if probe.kind == "latency"]
        probe = min(pings or wanting, key=lambda p: (not _cleared(round, p), p.plan.last_start(p.slot_at)))
        if round.sessions_free > 0:
            _call(round, device, _begin(round, device, probe))
            return
        probe.tries.failure = probe.tries.failure or NO_SESSION
    device.due_at = now + (seconds(0.1) if wanting else device.probes[0].plan.poll)


def _due_at(probe: Probe) -> datetime:
    return min(probe.try_at, max(probe.slot_at, probe.plan.last_start(probe.slot_at)))


def _cleared(round: Round, probe: Probe) -> bool:
    until = probe.tries.cleared_until
    return probe.kind == "latency" or (until is not None and until > round.now)


def _may_try(round: Round, probe: Probe) -> bool:
    """The line is checked whether or not the server has room, but checked anew only once it has."""
    if probe.tries.cleared_until and round.tests_running[probe.plan.host] >= round.tests_per_server:
        probe.tries.failure = NO_SERVER
        return False
    return True


def _begin(round: Round, device: Device, probe: Probe) -> Job:
    plan, testing = probe.plan, _cleared(round, probe)
    probe.tries.first_at = probe.tries.first_at or round.now
    if testing:
        device.number = max(device.number + 1, (round.now - NUMBERS_FROM) // seconds(1))
    if testing and probe.kind != "latency":
        device.server = plan.host
        round.tests_running[plan.host] += 1
    diagnostic = Diagnostic(
        device.id, device.number, probe.kind, plan.target, plan.test_seconds, plan.mbps, round.now
    )
    device.job = Job(
        probe.key, "start" if testing else "count", round.now, diagnostic, _deadline(round, probe)
    )
    return device.job


def _deadline(round: Round, probe: Probe) -> datetime:
    """Twice the length, because a test by size takes longer on a slow line."""
    return min(round.now + seconds(START_SECONDS + 2 * probe.plan.test_seconds), probe.plan.ends_at)


def _call(round: Round, device: Device, job: Job) -> None:
    session = job.step not in COLLECTING
    if job.step_at > round.now or not round.calling:
        device.due_at = job.step_at
    elif session and round.sessions_free <= 0:
        device.due_at = round.now + seconds(0.1)
    else:
        round.sessions_free -= session
        device.due_at = device.leased_until = round.leased_until
        probe = device.holder(job)
        within = min(START_SECONDS, (probe.plan.last_start(probe.slot_at) - round.now).total_seconds())
        round.calls.append(Call(job.step, job.diagnostic, round.leased_until, within))

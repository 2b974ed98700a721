"""Carry out a row of the job table: run its effects, and move the job to its next step. No I/O."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from fcc_models.fields import storable
from fcc_workers.prober import measurements, sizing, slot_results, witness
from fcc_workers.prober.events import Happened
from fcc_workers.prober.gateway import Cause, Counters, Diagnostic, Failure, Fenced, Transfer
from fcc_workers.prober.job_table import Effect, Step, decide
from fcc_workers.prober.plan import READING_SECONDS, seconds
from fcc_workers.prober.state import Batch, DeviceJob, Probe, ProbedDevice

# A test's number is at least the seconds since this instant, so that no number repeats after a restore.
NUMBERS_FROM = datetime(2026, 1, 1, tzinfo=UTC)


def apply_event(batch: Batch, device: ProbedDevice, probe: Probe, happened: Happened) -> None:
    """The only place where a job changes its step. The next call is due at once, unless an effect waits."""
    row = decide(device.job.step if device.job else Step.IDLE, happened.event)
    job = device.job = device.job or _new_job(batch, device, probe, is_test=row.to is Step.START)
    job.step, job.step_at = row.to, batch.now
    for effect in row.effects:
        _EFFECTS[effect](EffectTarget(batch, device, probe, job, happened))
    if row.to is Step.IDLE:
        if device.server:
            batch.tests_running[device.server] -= 1
        device.job = device.server = None


def _new_job(batch: Batch, device: ProbedDevice, probe: Probe, *, is_test: bool) -> DeviceJob:
    plan = probe.plan
    # A simulated gateway makes up its results from this speed, which would drift if it followed them.
    mbps = plan.mbps if batch.simulated or probe.kind == "latency" else sizing.expected_mbps(device, probe)
    if is_test:
        device.number = max(device.number + 1, (batch.now - NUMBERS_FROM) // seconds(1))
    sold = sizing.sold_mbps(probe)
    target = witness.tagged(plan.target) if plan.witnessed else plan.target
    test = Diagnostic(device.id, device.number, probe.kind, target, plan.test_seconds, mbps, batch.now, sold)
    return DeviceJob(probe.key, Step.IDLE, batch.now, test, plan.deadline(batch.now))


@dataclass(slots=True)
class EffectTarget:
    """What an effect works on."""

    batch: Batch
    device: ProbedDevice
    probe: Probe
    job: DeviceJob
    happened: Happened

    @property
    def failure(self) -> Failure:
        assert isinstance(self.happened.response, Failure)
        return self.happened.response


def _note_first_try(change: EffectTarget) -> None:
    change.probe.tries.first_at = change.probe.tries.first_at or change.batch.now


def _occupy_server(change: EffectTarget) -> None:
    """Count a speed test towards FCC_SPEED_TESTS_PER_TARGET until its job ends. Pings are not limited."""
    if change.probe.kind != "latency":
        # A simulated test moves no bytes, and so must not take a real test's place on the same server.
        change.device.server = "simulated" if change.batch.simulated else change.probe.plan.host
        change.batch.tests_running[change.device.server] += 1


def _wait_for_next_reading(change: EffectTarget) -> None:
    assert isinstance(change.happened.response, Counters)
    change.job.readings.append(change.happened.response)
    change.job.step_at += change.probe.plan.reading


def _allow_test(change: EffectTarget) -> None:
    """Take the line to be free of cross-talk for READING_SECONDS. A later start must check it again."""
    tries = change.probe.tries
    tries.remark = change.happened.remark
    if tries.failure and tries.failure.cause is Cause.LINE_BUSY:
        tries.failure = None  # The line is free now. Any other failure still stands.
    tries.cleared_until = change.batch.now + seconds(READING_SECONDS)


def _note_busy_line(change: EffectTarget) -> None:
    """Record whether the line was found busy as early in the slot as the excuse of cross-talk requires."""
    probe = change.probe
    latest = probe.slot_at + probe.plan.every * probe.plan.first_try_share
    probe.tries.deferred_in_time |= change.job.diagnostic.requested_at <= latest


def _wait_for_test(change: EffectTarget) -> None:
    length = 0 if change.probe.kind == "latency" else change.job.diagnostic.seconds
    change.job.step_at += seconds(length) + change.probe.plan.poll


def _wait_to_poll(change: EffectTarget) -> None:
    change.job.step_at += change.probe.plan.poll


def _skip_past_fence(change: EffectTarget) -> None:
    """Number the next try above the highest that the device has seen, as is needed after a restore."""
    assert isinstance(change.happened.response, Fenced)
    change.device.number = max(change.device.number, min(change.happened.response.fence, 2**31))
    change.probe.tries.note(Failure(Cause.NOT_TRIED, "something else is running tests on the device"))


def _renew_deadline(change: EffectTarget) -> None:
    change.job.deadline = change.probe.plan.deadline(change.batch.now)


def _note_failure(change: EffectTarget) -> None:
    """Keep the call's failure, if any, which explains the missing result better than a timeout does."""
    if isinstance(change.happened.response, Failure):
        change.job.failure = change.happened.response


def _update_line(change: EffectTarget) -> None:
    """Keep what a real speed test has shown: the speed to size the next one for, and the device's model."""
    device, probe, happened = change.device, change.probe, change.happened
    if probe.kind == "latency" or change.batch.simulated:
        return
    if isinstance(happened.response, Transfer) and happened.measurement:
        sizing.remember(device, probe, measurements.mbps(happened.measurement))
        device.model = happened.response.model and storable(happened.response.model[:200])
    else:
        sizing.remember_failure(device, probe, change.job, change.failure)


def _store_measurement(change: EffectTarget) -> None:
    measurement, response = change.happened.measurement, change.happened.response
    assert measurement
    if isinstance(response, witness.WitnessedTransfer):
        speeds = measurements.mbps(measurement), response.server_mbps
        change.batch.witnessed.append((*change.probe.key, measurement["started_at"], *speeds))
    slot_results.succeed(change.batch, change.probe, measurement)


def _fail_slot(change: EffectTarget) -> None:
    slot_results.fail(change.batch, change.probe, change.failure)


def _retry_or_fail_slot(change: EffectTarget) -> None:
    tried_at = change.job.diagnostic.requested_at
    slot_results.retry_or_fail(change.batch, change.probe, change.failure, tried_at)


_EFFECTS: dict[Effect, Callable[[EffectTarget], None]] = {
    Effect.NOTE_FIRST_TRY: _note_first_try,
    Effect.OCCUPY_SERVER: _occupy_server,
    Effect.WAIT_FOR_NEXT_READING: _wait_for_next_reading,
    Effect.ALLOW_TEST: _allow_test,
    Effect.NOTE_BUSY_LINE: _note_busy_line,
    Effect.WAIT_FOR_TEST: _wait_for_test,
    Effect.WAIT_TO_POLL: _wait_to_poll,
    Effect.SKIP_PAST_FENCE: _skip_past_fence,
    Effect.RENEW_DEADLINE: _renew_deadline,
    Effect.NOTE_FAILURE: _note_failure,
    Effect.UPDATE_LINE: _update_line,
    Effect.STORE_MEASUREMENT: _store_measurement,
    Effect.FAIL_SLOT: _fail_slot,
    Effect.RETRY_OR_FAIL_SLOT: _retry_or_fail_slot,
}

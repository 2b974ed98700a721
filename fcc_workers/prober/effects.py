"""Carry out a row of the job table: run its effects, and move the job to its next step. No I/O."""

from dataclasses import dataclass
from datetime import UTC, datetime

from fcc_models.fields import storable
from fcc_workers.prober import measurements, sizing, slot_results, witness
from fcc_workers.prober.events import Happened
from fcc_workers.prober.gateway import Cause, Counters, Diagnostic, Failure, Fenced, Transfer
from fcc_workers.prober.job_table import Step, decide
from fcc_workers.prober.plan import READING_SECONDS, seconds
from fcc_workers.prober.state import Batch, DeviceJob, Probe, ProbedDevice

# A test's number is at least the seconds since this instant, so that no number repeats after a restore.
NUMBERS_FROM = datetime(2026, 1, 1, tzinfo=UTC)
SILENT = Failure(Cause.OFFLINE, "the device has not been heard from since it began its last test")


def apply_event(batch: Batch, device: ProbedDevice, probe: Probe, happened: Happened) -> None:
    """The only place where a job changes its step. The next call is due at once, unless an effect waits."""
    row = decide(device.job.step if device.job else Step.IDLE, happened.event)
    job = device.job = device.job or _new_job(batch, device, probe, is_test=row.to is Step.START)
    job.step, job.step_at = row.to, batch.now
    effects = Effects(batch, device, probe, job, happened)
    for effect in row.effects:
        getattr(effects, effect.lower())()
    if row.to is Step.IDLE:
        effects.free_server()
        device.job = None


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
class Effects:
    """One event of one job. Each `Effect` of the job table is the method of the same name."""

    batch: Batch
    device: ProbedDevice
    probe: Probe
    job: DeviceJob
    happened: Happened

    @property
    def failure(self) -> Failure:
        assert isinstance(self.happened.response, Failure)
        return self.happened.response

    def note_first_try(self) -> None:
        self.probe.tries.first_at = self.probe.tries.first_at or self.batch.now

    def occupy_server(self) -> None:
        """Count a speed test towards FCC_SPEED_TESTS_PER_TARGET until it is over. Pings are not limited."""
        if self.probe.kind != "latency":
            # A simulated test moves no bytes, and so must not take a real test's place on the same server.
            self.device.server = "simulated" if self.batch.simulated else self.probe.plan.host
            self.batch.tests_running[self.device.server] += 1

    def free_server(self) -> None:
        if self.device.server:
            self.batch.tests_running[self.device.server] -= 1
        self.device.server = None

    def wait_for_next_reading(self) -> None:
        assert isinstance(self.happened.response, Counters)
        self.job.readings.append(self.happened.response)
        self.job.step_at += self.probe.plan.reading

    def allow_test(self) -> None:
        """Take the line to be free of cross-talk for READING_SECONDS. A later start must check it again."""
        tries = self.probe.tries
        tries.remark = self.happened.remark
        if tries.failure and tries.failure.cause is Cause.LINE_BUSY:
            tries.failure = None  # The line is free now. Any other failure still stands.
        tries.cleared_until = self.batch.now + seconds(READING_SECONDS)

    def note_busy_line(self) -> None:
        """Record whether the line was found busy early enough in the slot for cross-talk to excuse it."""
        probe = self.probe
        latest = probe.slot_at + probe.plan.every * probe.plan.first_try_share
        probe.tries.deferred_in_time |= self.job.diagnostic.requested_at <= latest

    def wait_for_test(self) -> None:
        length = 0 if self.probe.kind == "latency" else self.job.diagnostic.seconds
        self.job.step_at += seconds(length) + self.probe.plan.poll

    def wait_to_poll(self) -> None:
        self.job.step_at += self.probe.plan.poll

    def skip_past_fence(self) -> None:
        """Number the next try above the highest that the device has seen, as is needed after a restore."""
        assert isinstance(self.happened.response, Fenced)
        self.device.number = max(self.device.number, min(self.happened.response.fence, 2**31))
        self.probe.tries.note(Failure(Cause.NOT_TRIED, "something else is running tests on the device"))

    def renew_deadline(self) -> None:
        self.job.deadline = self.probe.plan.deadline(self.batch.now)

    def note_failure(self) -> None:
        """Keep the call's failure, if any, which explains the missing result better than a timeout does."""
        if isinstance(self.happened.response, Failure):
            self.job.failure = self.happened.response

    def update_line(self) -> None:
        """Keep a real speed test's speed, by which the next test is sized, and the device's model."""
        device, probe, happened = self.device, self.probe, self.happened
        if probe.kind == "latency" or self.batch.simulated:
            return
        if isinstance(happened.response, Transfer) and happened.measurement:
            sizing.remember(device, probe, measurements.mbps(happened.measurement))
            device.model = happened.response.model and storable(happened.response.model[:200])
        else:
            sizing.remember_failure(device, probe, self.job, self.failure)

    def store_measurement(self) -> None:
        measurement, response = self.happened.measurement, self.happened.response
        assert measurement
        if isinstance(response, witness.WitnessedTransfer):
            speeds = measurements.mbps(measurement), response.server_mbps
            self.batch.witnessed.append((*self.probe.key, measurement["started_at"], *speeds))
        slot_results.succeed(self.batch, self.probe, measurement)

    def fail_slot(self) -> None:
        slot_results.fail(self.batch, self.probe, self.failure)

    def retry_or_fail_slot(self) -> None:
        tried_at = self.job.diagnostic.requested_at
        slot_results.retry_or_fail(self.batch, self.probe, self.failure, tried_at)

    def fail_other_slots(self) -> None:
        """While a silent device is waited for, its other tests cannot reach it. Their slots run out."""
        slot_results.fail_overdue(self.batch, self.device, lambda _slot: SILENT)
        for probe in self.device.probes:
            if probe is not self.probe and probe.try_at <= self.batch.now:
                probe.tries.note(SILENT)

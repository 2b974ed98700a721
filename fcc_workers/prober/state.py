"""What a batch reads from the prober's tables, changes in place, and writes back.

`Tries` and `DeviceJob` are stored as JSON. What a release stored must load, so a new field needs a default.
"""

import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from fcc_models.reports import Kind
from fcc_workers.prober.gateway import Cause, Collected, Counters, Diagnostic, Failure, Fenced, Gateway
from fcc_workers.prober.job_table import COLLECTING, Step
from fcc_workers.prober.plan import Plan

ProbeKey = tuple[str, str, str]  # The activation's id, the location's id, and the kind of test.


@dataclass(frozen=True)
class NamedGateway:
    """One ACS that the prober drives. Its devices, its batches and its threads are its own."""

    acs: str
    gateway: Gateway
    sessions: int  # How many calls may be waking its devices at once.


@dataclass(slots=True)
class Tries:
    """What has been tried so far in a probe's open slot."""

    first_at: datetime | None = None
    next_at: datetime | None = None
    failure: Failure | None = None  # Becomes the result if the slot ends without a test.
    deferred_in_time: bool = False  # The line was busy early enough for the slot to count as cross-talk.
    cleared_until: datetime | None = None  # A speed test may start until then without another check.
    remark: str | None = None  # Becomes the detail of the slot's measurement.

    def note(self, failure: Failure) -> Failure:
        """Keep and return what explains the slot: the latest failure, unless the test is unsupported."""
        if not self.failure or self.failure.cause is not Cause.UNSUPPORTED:
            self.failure = failure
        return self.failure


@dataclass(slots=True)
class Probe:
    """One kind of test at one location in one activation. It points at its first slot with no result."""

    activation_id: str
    location_id: str
    kind: Kind
    device: str
    slot_at: datetime  # When that slot starts.
    advertised_mbps: float | None
    tries: Tries
    plan: Plan
    stopped_at: datetime | None  # When the activation was told to stop.

    @property
    def key(self) -> ProbeKey:
        return self.activation_id, self.location_id, self.kind

    @property
    def try_at(self) -> datetime:
        """When the slot's next try is due."""
        return self.tries.next_at or self.plan.first_try(self.slot_at, self.device)

    @property
    def last_start(self) -> datetime:
        """The instant from which it is too late to start the slot's test."""
        return self.plan.last_start(self.slot_at)

    @property
    def done(self) -> bool:
        """Whether the probe has no slot left. A slot cut short by a stop is left to the next activation."""
        cut_short = self.stopped_at is not None and self.plan.slots.end_at(self.slot_at) > self.stopped_at
        return cut_short or self.slot_at >= self.plan.ends_at


@dataclass(slots=True)
class DeviceJob:
    """The cross-talk check or the test that a device is busy with, on behalf of one probe."""

    probe: ProbeKey
    step: Step
    step_at: datetime  # When the step's call is due.
    diagnostic: Diagnostic
    deadline: datetime  # When the test's result is overdue.
    readings: list[Counters] = field(default_factory=list)
    failure: Failure | None = None  # Why an overdue result could not be fetched.


@dataclass(slots=True)
class ProbedDevice:
    """A row of `probed_devices`, which explains the fields, with the probes that want the device."""

    id: str
    job: DeviceJob | None
    number: int
    due_at: datetime | None
    server: str | None
    leased_until: datetime | None
    download_mbps: float | None
    upload_mbps: float | None
    model: str | None
    probes: list[Probe] = field(default_factory=list)

    def probe_of(self, job: DeviceJob) -> Probe:
        """Find the probe whose slot this job is for."""
        for probe in self.probes:
            if probe.key == job.probe:
                return probe
        raise LookupError(f"the job is for {job.probe}, which is not one of the device's probes")


@dataclass(frozen=True, slots=True)
class GatewayCall:
    """The call that a job's step stands for. It is made once the batch that leased it has committed."""

    step: Step
    diagnostic: Diagnostic
    leased_until: datetime  # Also tells this call's response from that of a repeat.
    within: float  # The seconds in which a start must reach the device, counted from `leased_at`.
    leased_at: float = field(default_factory=time.monotonic, compare=False)

    @property
    def in_session(self) -> bool:
        """Whether the call takes a session with the device, and so counts towards its ACS's limit."""
        return self.step not in COLLECTING


Response = Counters | Fenced | Collected
CompletedCall = tuple[GatewayCall, Response]


@dataclass(slots=True)
class Batch:
    """What the devices of one transaction share: the clock, the limits, and their calls and reports."""

    now: datetime
    simulated: bool
    lease_ends_at: datetime  # For the calls that this batch adds.
    may_call: bool = False  # False when the batch only stores responses, and nobody would make its calls.
    sessions_free: float = 0
    tests_per_server: float = 0
    tests_running: Counter[str] = field(default_factory=Counter)  # Speed tests, by the test server's host.
    calls: list[GatewayCall] = field(default_factory=list)
    reports: list[dict[str, Any]] = field(default_factory=list)
    witnessed: list[tuple[Any, ...]] = field(default_factory=list)  # Rows of `witnessed_speeds`.

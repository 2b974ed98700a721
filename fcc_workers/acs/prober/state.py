"""What a round of the prober reads, changes in place, and writes back."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from fcc_models.reports import Kind
from fcc_workers.acs.prober.gateway import Counters, Diagnostic, Failure
from fcc_workers.acs.prober.plan import Plan

# A job either checks the line (count, count) or runs a test (start, collect). A test that is overdue goes on
# with refresh, last_collect and stop.
Step = Literal["count", "start", "collect", "refresh", "last_collect", "stop"]
# These ask the ACS alone, many devices at a time. The others take a session with the device.
COLLECTING: tuple[Step, ...] = ("collect", "last_collect")


@dataclass(slots=True)
class Tries:
    first_at: datetime | None = None
    next_at: datetime | None = None
    failure: Failure | None = None  # The latest. It becomes the result if the slot ends without a test.
    deferred_in_time: bool = False  # The line was busy early enough for the slot to count as cross-talk.
    cleared_until: datetime | None = None  # A speed test may start until then without another check.
    remark: str | None = None


@dataclass(slots=True)
class Probe:
    activation_id: str
    location_id: str
    kind: Kind
    device: str
    slot_at: datetime
    tries: Tries
    plan: Plan
    stopped_at: datetime | None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.activation_id, self.location_id, self.kind

    @property
    def try_at(self) -> datetime:
        return self.tries.next_at or self.plan.first_try(self.slot_at, self.device)

    @property
    def done(self) -> bool:
        """A slot that a stop cuts short is left to the next activation."""
        cut_short = self.stopped_at is not None and self.plan.slot_end(self.slot_at) > self.stopped_at
        return cut_short or self.slot_at >= self.plan.ends_at


@dataclass(slots=True)
class Job:
    """One probe's hold on its device."""

    probe: tuple[str, str, str]
    step: Step
    step_at: datetime
    diagnostic: Diagnostic
    deadline: datetime
    readings: list[Counters] = field(default_factory=list)
    failure: Failure | None = None


@dataclass(slots=True)
class Device:
    id: str
    number: int
    due_at: datetime | None
    job: Job | None
    server: str | None
    leased_until: datetime | None
    probes: list[Probe]

    def holder(self, job: Job) -> Probe:
        return next(probe for probe in self.probes if probe.key == job.probe)

    def release(self) -> None:
        self.job = self.server = None


@dataclass(frozen=True, slots=True)
class Call:
    step: Step
    diagnostic: Diagnostic
    leased_until: datetime  # Also tells this call's answer from that of a repeat.
    within: float

    @property
    def in_session(self) -> bool:
        return self.step not in COLLECTING


@dataclass(slots=True)
class Round:
    """What the devices of one transaction share."""

    now: datetime
    leased_until: datetime
    calling: bool  # False when the worker only hands in answers.
    sessions_free: float
    tests_per_server: float
    tests_running: Counter[str]
    calls: list[Call] = field(default_factory=list)
    reports: list[dict[str, Any]] = field(default_factory=list)

"""Which event of the job table a gateway's response, or the clock, amounts to. Nothing is changed here."""

from datetime import datetime
from typing import NamedTuple

from fcc_workers.prober import measurements
from fcc_workers.prober.gateway import Cause, Counters, Failure, Fenced, Ping, Transfer, Undelivered
from fcc_workers.prober.job_table import Event, Step, allows
from fcc_workers.prober.measurements import Measurement
from fcc_workers.prober.state import DeviceJob, Probe, Response

MOST_READINGS = 3  # Enough to get past one wrap or reset of the counters.
# These causes mean that the test did run. The others mean that the device was not reached.
CAUSES_OF_A_RUN = (Cause.DEVICE_ERROR, Cause.TIMED_OUT, Cause.NONSENSE)
NO_RESULT_IN_TIME = Failure(Cause.TIMED_OUT, "no result in time")


class Happened(NamedTuple):
    """An event, with what its effects need to know."""

    event: Event
    response: Response = None  # What the gateway said, or the failure that it amounts to.
    measurement: Measurement | None = None
    remark: str | None = None


def from_response(now: datetime, probe: Probe, job: DeviceJob, response: Response) -> Happened:
    """Read the response to the call of the job's present step."""
    match job.step:
        case Step.READ_COUNTERS:
            return _from_counters(probe, job, response)
        case Step.START:
            return _from_start(response)
        case Step.REFRESH:
            return Happened(Event.OVERDUE, response)
        case Step.STOP:
            return _from_stop(now, job, response)
        case _:
            return _from_collect(now, probe, job, response)


def from_clock(now: datetime, probe: Probe, job: DeviceJob) -> Happened | None:
    """For a job with no call in flight, find a stop, a slot's end or a lost worker that its step heeds."""
    for event, holds in (
        (Event.STOP_REQUESTED, probe.stopped_at is not None),
        (Event.TOO_LATE, now >= probe.last_start),
        # A start is called as soon as it is stored, so one with no call in flight has lost its worker.
        (Event.WORKER_LOST, job.step is Step.START),
    ):
        if holds and allows(job.step, event):
            return Happened(event)
    return None


def _from_counters(probe: Probe, job: DeviceJob, response: Response) -> Happened:
    if isinstance(response, Failure):
        if response.cause in (Cause.UNSUPPORTED, Cause.DEVICE_ERROR):
            return _cannot_check(response.detail)
        return Happened(Event.UNREACHED, response)
    assert isinstance(response, Counters)
    if not (0 <= response.received < 2**64 and 0 <= response.sent < 2**64):
        return _cannot_check("the WAN counters are out of range")
    load = measurements.load_kbps(job.readings[-1], response, probe.kind) if job.readings else None
    if load is None:
        if len(job.readings) + 1 < MOST_READINGS:
            return Happened(Event.LOAD_UNKNOWN, response)
        return _cannot_check("the WAN counters stick or keep falling")
    if load <= probe.plan.crosstalk_kbps:
        return Happened(Event.LINE_FREE)
    busy = f"the subscriber used {load:.0f} kbit/s, above {probe.plan.crosstalk_kbps:g}"
    return Happened(Event.LINE_BUSY, Failure(Cause.LINE_BUSY, busy))


def _cannot_check(reason: str) -> Happened:
    return Happened(Event.CANNOT_CHECK, remark=f"cross-talk not checked: {reason}")


def _from_start(response: Response) -> Happened:
    if isinstance(response, Failure):
        return Happened(Event.UNREACHED, response)
    if isinstance(response, Fenced):
        return Happened(Event.FENCED, response)
    return Happened(Event.MAY_HAVE_STARTED)


def _from_collect(now: datetime, probe: Probe, job: DeviceJob, response: Response) -> Happened:
    slot_end = probe.plan.slots.end_at(probe.slot_at)
    if isinstance(response, Undelivered) and job.deadline <= now < slot_end:
        return Happened(Event.UNDELIVERED)
    if isinstance(response, Ping):
        checked = measurements.latency(response, job.diagnostic)
    elif isinstance(response, Transfer):
        checked = measurements.speed(response, job.diagnostic, now, slot_end)
    elif isinstance(response, Failure) and response.cause is not Cause.ACS_UNREACHABLE:
        checked = response
    else:  # The ACS has no result yet, or could not be asked.
        overdue = job.step is Step.LAST_COLLECT or now >= job.deadline
        return Happened(Event.OVERDUE if overdue else Event.NO_RESULT, response)
    if isinstance(checked, Failure):
        return _from_failure(checked)
    return Happened(Event.MEASURED, response, checked)


def _from_stop(now: datetime, job: DeviceJob, response: Response) -> Happened:
    if isinstance(response, Failure) and now < job.deadline:  # Until then, the test may still be running.
        return Happened(Event.STOP_UNCONFIRMED)
    return _from_failure(job.failure or NO_RESULT_IN_TIME)


def _from_failure(failure: Failure) -> Happened:
    return Happened(Event.TEST_FAILED if failure.cause in CAUSES_OF_A_RUN else Event.UNREACHED, failure)

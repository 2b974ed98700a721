"""The steps of a device's job, as a literal table.

A job is one check of the line for cross-talk, or one test, and a device has at most one at a time. Each step
but IDLE stands for one call to the gateway, which is stored before it is made. `events` says which event a
response or the clock amounts to, and `effects.apply_event` alone changes a step, by this table.
"""

from enum import StrEnum
from typing import Final, NamedTuple

from fcc_models.machines import Denied


class Step(StrEnum):
    """What the job's next call is. The values are stored with the job, so they cannot be renamed."""

    IDLE = "idle"  # The device has no job.
    READ_COUNTERS = "count"
    START = "start"
    COLLECT = "collect"  # Ask the ACS whether it has the result.
    REFRESH = "refresh"  # Ask the device itself, because the result is overdue.
    LAST_COLLECT = "last_collect"
    STOP = "stop"  # Abort the test, so that it cannot run on beside the next one.


class Event(StrEnum):
    """What happened to a job."""

    CHECK_DUE = "CHECK_DUE"  # A speed test is due, and the line must first be checked for cross-talk.
    TEST_DUE = "TEST_DUE"  # A ping is due, or a speed test whose check is done.
    LOAD_UNKNOWN = "LOAD_UNKNOWN"  # The readings so far do not give the line's load.
    LINE_FREE = "LINE_FREE"
    LINE_BUSY = "LINE_BUSY"
    CANNOT_CHECK = "CANNOT_CHECK"
    MAY_HAVE_STARTED = "MAY_HAVE_STARTED"  # The ACS took the start, or did not say whether it did.
    FENCED = "FENCED"  # The device has seen a higher test number than ours, as after a restore.
    UNREACHED = "UNREACHED"  # The test will never run: the device is offline or unable, or the ACS down.
    NO_RESULT = "NO_RESULT"  # There is no result yet, before the test's deadline.
    OVERDUE = "OVERDUE"  # There is no result, and the deadline has passed.
    UNDELIVERED = "UNDELIVERED"  # The deadline has passed, but a silent device may yet bring its result.
    MEASURED = "MEASURED"
    TEST_FAILED = "TEST_FAILED"  # The test ran, and gave a device error, nonsense, or nothing in time.
    STOP_UNCONFIRMED = "STOP_UNCONFIRMED"  # The abort did not get through, so the test may still run.
    WORKER_LOST = "WORKER_LOST"  # The lease of a start ran out with no response.
    TOO_LATE = "TOO_LATE"  # The slot no longer has room for its test.
    STOP_REQUESTED = "STOP_REQUESTED"  # The activation was paused or stopped.
    INTERNAL_ERROR = "INTERNAL_ERROR"  # The prober itself failed on this device.


class Effect(StrEnum):
    """What a row does besides changing the step. Each is the function of the same name in `effects`."""

    NOTE_FIRST_TRY = "NOTE_FIRST_TRY"
    OCCUPY_SERVER = "OCCUPY_SERVER"
    FREE_SERVER = "FREE_SERVER"
    WAIT_FOR_NEXT_READING = "WAIT_FOR_NEXT_READING"
    ALLOW_TEST = "ALLOW_TEST"
    NOTE_BUSY_LINE = "NOTE_BUSY_LINE"
    WAIT_FOR_TEST = "WAIT_FOR_TEST"
    WAIT_TO_POLL = "WAIT_TO_POLL"
    SKIP_PAST_FENCE = "SKIP_PAST_FENCE"
    RENEW_DEADLINE = "RENEW_DEADLINE"
    NOTE_FAILURE = "NOTE_FAILURE"
    UPDATE_LINE = "UPDATE_LINE"
    STORE_MEASUREMENT = "STORE_MEASUREMENT"
    FAIL_SLOT = "FAIL_SLOT"
    RETRY_OR_FAIL_SLOT = "RETRY_OR_FAIL_SLOT"
    FAIL_OTHER_SLOTS = "FAIL_OTHER_SLOTS"


class Row(NamedTuple):
    steps: tuple[Step, ...]
    event: Event
    to: Step
    effects: tuple[Effect, ...] = ()


S, E, Do = Step, Event, Effect
# These calls ask the ACS alone, about many devices at once. The others take a session with the device.
COLLECTING: Final = (S.COLLECT, S.LAST_COLLECT)

# fmt: off
TABLE = (
    Row((S.IDLE,), E.CHECK_DUE, S.READ_COUNTERS, (Do.NOTE_FIRST_TRY,)),
    Row((S.IDLE,), E.TEST_DUE, S.START, (Do.NOTE_FIRST_TRY, Do.OCCUPY_SERVER)),

    Row((S.READ_COUNTERS,), E.LOAD_UNKNOWN, S.READ_COUNTERS, (Do.WAIT_FOR_NEXT_READING,)),
    # The device is idle between the check and the test, so that a ping can run between them.
    Row((S.READ_COUNTERS,), E.LINE_FREE, S.IDLE, (Do.ALLOW_TEST,)),
    Row((S.READ_COUNTERS,), E.CANNOT_CHECK, S.IDLE, (Do.ALLOW_TEST,)),
    Row((S.READ_COUNTERS,), E.LINE_BUSY, S.IDLE, (Do.NOTE_BUSY_LINE, Do.RETRY_OR_FAIL_SLOT)),
    Row((S.READ_COUNTERS,), E.UNREACHED, S.IDLE, (Do.RETRY_OR_FAIL_SLOT,)),
    Row((S.READ_COUNTERS,), E.TOO_LATE, S.IDLE),
    Row((S.READ_COUNTERS,), E.STOP_REQUESTED, S.IDLE),

    # A device that does not answer a start: UNREACHED if the gateway is sure that the test will never run.
    # If it is not sure, MAY_HAVE_STARTED, and the job collects until it is told, or the test is OVERDUE.
    Row((S.START,), E.UNREACHED, S.IDLE, (Do.RETRY_OR_FAIL_SLOT,)),
    Row((S.START,), E.MAY_HAVE_STARTED, S.COLLECT, (Do.WAIT_FOR_TEST,)),
    Row((S.START,), E.FENCED, S.IDLE, (Do.SKIP_PAST_FENCE,)),
    # A lost worker may or may not have made its call. Repeating a start is safe, but not once it is too late.
    Row((S.START,), E.WORKER_LOST, S.START, (Do.RENEW_DEADLINE,)),
    Row((S.START,), E.TOO_LATE, S.COLLECT),

    Row(COLLECTING, E.MEASURED, S.IDLE, (Do.UPDATE_LINE, Do.STORE_MEASUREMENT)),
    # A test that ran is never run again in its slot, which would pick the better of two.
    Row((*COLLECTING, S.STOP), E.TEST_FAILED, S.IDLE, (Do.UPDATE_LINE, Do.FAIL_SLOT)),
    Row((*COLLECTING, S.STOP), E.UNREACHED, S.IDLE, (Do.RETRY_OR_FAIL_SLOT,)),
    Row((S.COLLECT,), E.NO_RESULT, S.COLLECT, (Do.WAIT_TO_POLL,)),
    Row(COLLECTING, E.UNDELIVERED, S.COLLECT, (Do.FREE_SERVER, Do.FAIL_OTHER_SLOTS, Do.WAIT_TO_POLL)),
    Row((S.COLLECT,), E.OVERDUE, S.REFRESH),
    Row((S.REFRESH,), E.OVERDUE, S.LAST_COLLECT, (Do.NOTE_FAILURE,)),
    Row((S.LAST_COLLECT,), E.OVERDUE, S.STOP, (Do.NOTE_FAILURE,)),

    Row((S.START, S.REFRESH, *COLLECTING), E.STOP_REQUESTED, S.STOP),
    Row((S.STOP,), E.STOP_UNCONFIRMED, S.STOP, (Do.WAIT_TO_POLL,)),

    # The prober raised on this device, or cannot read its job. See `recovery`.
    Row((S.READ_COUNTERS,), E.INTERNAL_ERROR, S.IDLE, (Do.RETRY_OR_FAIL_SLOT,)),
    Row((S.START, S.REFRESH, *COLLECTING, S.STOP), E.INTERNAL_ERROR, S.IDLE, (Do.FAIL_SLOT,)),
)
# fmt: on

_ROWS = {(step, row.event): row for row in TABLE for step in row.steps}


def allows(step: Step, event: Event) -> bool:
    return (step, event) in _ROWS


def decide(step: Step, event: Event) -> Row:
    if not allows(step, event):
        raise Denied(step, event)
    return _ROWS[step, event]

"""The state machine of an activation, which is one run of a campaign. Every activation starts as PLANNED."""

from collections.abc import Callable
from enum import StrEnum
from typing import Final, Literal, NamedTuple

from fcc_models.machines import Denied
from fcc_models.machines.campaign import Event as Heard


class State(StrEnum):
    PLANNED = "PLANNED"
    DISPATCHING = "DISPATCHING"
    RUNNING = "RUNNING"
    STOPPING = "STOPPING"
    STOPPED = "STOPPED"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    MISSED = "MISSED"

    @classmethod
    def __get_pydantic_json_schema__(
        cls, schema: object, describe: Callable[[object], dict[str, object]]
    ) -> object:
        """A client generated from /openapi.json names its classes by title, and the campaign has a State."""
        return describe(schema) | {"title": "ActivationState"}


class Event(StrEnum):
    DISPATCH = "DISPATCH"
    CANCEL = "CANCEL"
    WINDOW_MISSED = "WINDOW_MISSED"
    ACS_STARTED = "ACS_STARTED"
    ACS_COMPLETED = "ACS_COMPLETED"
    ACS_FAILED = "ACS_FAILED"
    ACS_STOPPED = "ACS_STOPPED"
    STOP_REQUESTED = "STOP_REQUESTED"
    DEADLINE_PASSED = "DEADLINE_PASSED"


class Effect(StrEnum):
    PUBLISH_ACTIVATE_COMMAND = "PUBLISH_ACTIVATE_COMMAND"
    PUBLISH_STOP_COMMAND = "PUBLISH_STOP_COMMAND"
    SET_STARTED_AT = "SET_STARTED_AT"
    SET_STOPPED_AT = "SET_STOPPED_AT"
    SET_FINISHED_AT = "SET_FINISHED_AT"


class Reason(StrEnum):
    USER_STOP = "USER_STOP"
    USER_PAUSE = "USER_PAUSE"
    SUPERSEDED = "SUPERSEDED"
    ACS_ERROR = "ACS_ERROR"
    ACS_INITIATED = "ACS_INITIATED"
    START_TIMEOUT = "START_TIMEOUT"
    OVERRUN = "OVERRUN"


CALLERS: Final = "caller's"  # USER_STOP, USER_PAUSE or SUPERSEDED


class Row(NamedTuple):
    states: tuple[State, ...]
    event: Event
    to: State
    effects: tuple[Effect, ...]
    stop_reason: Reason | Literal["caller's"] | None = None  # None leaves it as it is.
    campaign_hears: Heard | None = None


S, E, Do = State, Event, Effect
AT_THE_ACS = (S.DISPATCHING, S.RUNNING)
LIVE = (S.PLANNED, *AT_THE_ACS)  # A campaign has at most one. STOPPING is not live.
WATCHED = (*AT_THE_ACS, S.STOPPING)

# fmt: off
TABLE = (
    Row((S.PLANNED,), E.DISPATCH, S.DISPATCHING, (Do.PUBLISH_ACTIVATE_COMMAND,)),
    # Cancelled, not stopped: the ACS never heard of it, so there is no command.
    Row((S.PLANNED,), E.CANCEL, S.STOPPED, (Do.SET_STOPPED_AT, Do.SET_FINISHED_AT), CALLERS),
    Row((S.PLANNED,), E.WINDOW_MISSED, S.MISSED, (Do.SET_FINISHED_AT,), None, Heard.ACTIVATION_FAILED),

    Row((S.DISPATCHING,), E.ACS_STARTED, S.RUNNING, (Do.SET_STARTED_AT,)),
    Row(AT_THE_ACS, E.ACS_COMPLETED, S.COMPLETED, (Do.SET_FINISHED_AT,), None, Heard.ACTIVATION_COMPLETED),
    Row(AT_THE_ACS, E.ACS_FAILED, S.FAILED, (Do.SET_FINISHED_AT,), Reason.ACS_ERROR, Heard.ACTIVATION_FAILED),
    Row(AT_THE_ACS, E.ACS_STOPPED, S.STOPPED, (Do.SET_STOPPED_AT, Do.SET_FINISHED_AT),
        Reason.ACS_INITIATED, Heard.ACTIVATION_STOPPED),

    Row(AT_THE_ACS, E.STOP_REQUESTED, S.STOPPING, (Do.SET_STOPPED_AT, Do.PUBLISH_STOP_COMMAND), CALLERS),
    Row((S.DISPATCHING,), E.DEADLINE_PASSED, S.STOPPING, (Do.SET_STOPPED_AT, Do.PUBLISH_STOP_COMMAND),
        Reason.START_TIMEOUT, Heard.ACTIVATION_FAILED),
    Row((S.RUNNING,), E.DEADLINE_PASSED, S.STOPPING, (Do.SET_STOPPED_AT, Do.PUBLISH_STOP_COMMAND),
        Reason.OVERRUN, Heard.ACTIVATION_FAILED),

    # A draining activation keeps the reason it was first stopped for, and never speaks to its campaign:
    # STOPPED there would mean that nobody asked, and the campaign may own a newer activation by now.
    Row((S.STOPPING,), E.ACS_STOPPED, S.STOPPED, (Do.SET_FINISHED_AT,)),
    Row((S.STOPPING,), E.ACS_COMPLETED, S.STOPPED, (Do.SET_FINISHED_AT,)),
    Row((S.STOPPING,), E.ACS_FAILED, S.STOPPED, (Do.SET_FINISHED_AT,)),
    Row((S.STOPPING,), E.DEADLINE_PASSED, S.STOPPED, (Do.SET_FINISHED_AT,)),
)
# fmt: on

_ROWS = {(state, row.event): row for row in TABLE for state in row.states}


def allows(state: State, event: Event) -> bool:
    return (state, event) in _ROWS


def decide(state: State, event: Event) -> Row:
    if not allows(state, event):
        raise Denied(state, event)
    return _ROWS[state, event]

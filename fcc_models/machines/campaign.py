"""The campaign's state machine: its states, its events, and the table that connects them."""

from enum import StrEnum
from typing import NamedTuple

from fcc_models.machines import Denied


class State(StrEnum):
    NOT_ACTIVE = "NOT_ACTIVE"
    SCHEDULED = "SCHEDULED"
    RUNNING = "RUNNING"
    SCHEDULED_FOR_REACTIVATION = "SCHEDULED_FOR_REACTIVATION"
    PAUSED = "PAUSED"
    STOPPED = "STOPPED"  # Only ever: the ACS stopped it, and nobody asked.
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    ARCHIVED = "ARCHIVED"  # Born so, from past results. No row leads to it or from it.


class Event(StrEnum):
    ACTIVATE_IMMEDIATELY = "ACTIVATE_IMMEDIATELY"
    ACTIVATE_SCHEDULED = "ACTIVATE_SCHEDULED"
    SCHEDULE_DUE = "SCHEDULE_DUE"
    REACTIVATION_DUE = "REACTIVATION_DUE"
    REACTIVATION_NEEDED = "REACTIVATION_NEEDED"
    ACTIVATION_COMPLETED = "ACTIVATION_COMPLETED"
    ACTIVATION_FAILED = "ACTIVATION_FAILED"
    ACTIVATION_STOPPED = "ACTIVATION_STOPPED"
    PAUSE = "PAUSE"
    STOP = "STOP"


class Effect(StrEnum):
    SET_SCHEDULED_AT = "SET_SCHEDULED_AT"
    CLEAR_SCHEDULED_AT = "CLEAR_SCHEDULED_AT"
    START_ACTIVATION = "START_ACTIVATION"
    START_PLANNED_ACTIVATION = "START_PLANNED_ACTIVATION"
    PLAN_REACTIVATION = "PLAN_REACTIVATION"
    STOP_ACTIVE_ACTIVATION = "STOP_ACTIVE_ACTIVATION"


class StoppedBy(StrEnum):
    """What sent a campaign a STOP."""

    REQUEST = "request"  # Somebody asked for the campaign to end.
    UPDATE = "update"  # An update replaced its schedule, which nobody meant as its end.


class Row(NamedTuple):
    states: tuple[State, ...]
    event: Event
    to: State
    effects: tuple[Effect, ...] = ()


S, E, Do = State, Event, Effect
AT_REST = (S.NOT_ACTIVE, S.SCHEDULED, S.PAUSED, S.STOPPED, S.COMPLETED, S.FAILED)
BETWEEN_WINDOWS = S.SCHEDULED_FOR_REACTIVATION

# fmt: off
TABLE = (
    Row(AT_REST, E.ACTIVATE_IMMEDIATELY, S.RUNNING, (Do.CLEAR_SCHEDULED_AT, Do.START_ACTIVATION)),
    Row(AT_REST, E.ACTIVATE_SCHEDULED, S.SCHEDULED, (Do.SET_SCHEDULED_AT,)),
    # Activating between two windows supersedes the planned activation, before the new one is made.
    # Left behind, it would be claimed and denied on every tick for ever.
    Row((BETWEEN_WINDOWS,), E.ACTIVATE_IMMEDIATELY, S.RUNNING,
        (Do.STOP_ACTIVE_ACTIVATION, Do.CLEAR_SCHEDULED_AT, Do.START_ACTIVATION)),
    Row((BETWEEN_WINDOWS,), E.ACTIVATE_SCHEDULED, S.SCHEDULED,
        (Do.STOP_ACTIVE_ACTIVATION, Do.SET_SCHEDULED_AT)),

    Row((S.SCHEDULED,), E.SCHEDULE_DUE, S.RUNNING, (Do.CLEAR_SCHEDULED_AT, Do.START_ACTIVATION)),
    Row((BETWEEN_WINDOWS,), E.REACTIVATION_DUE, S.RUNNING,
        (Do.CLEAR_SCHEDULED_AT, Do.START_PLANNED_ACTIVATION)),

    Row((S.RUNNING,), E.REACTIVATION_NEEDED, BETWEEN_WINDOWS, (Do.SET_SCHEDULED_AT, Do.PLAN_REACTIVATION)),
    Row((S.RUNNING,), E.ACTIVATION_COMPLETED, S.COMPLETED),
    Row((S.RUNNING,), E.ACTIVATION_FAILED, S.FAILED),
    Row((S.RUNNING,), E.ACTIVATION_STOPPED, S.STOPPED),

    # A pause keeps the pending instant, to resume at.
    Row((S.SCHEDULED,), E.PAUSE, S.PAUSED),
    Row((S.RUNNING, BETWEEN_WINDOWS), E.PAUSE, S.PAUSED, (Do.STOP_ACTIVE_ACTIVATION,)),

    Row((S.RUNNING,), E.STOP, S.NOT_ACTIVE, (Do.STOP_ACTIVE_ACTIVATION,)),
    Row((BETWEEN_WINDOWS,), E.STOP, S.NOT_ACTIVE, (Do.STOP_ACTIVE_ACTIVATION, Do.CLEAR_SCHEDULED_AT)),
    # PAUSED + STOP only clears the instant. The pause already stopped everything live, and nothing starts
    # from PAUSED: a second STOP would spend a sequence number on an order that is being carried out.
    Row((S.SCHEDULED, S.PAUSED), E.STOP, S.NOT_ACTIVE, (Do.CLEAR_SCHEDULED_AT,)),
)
# fmt: on

_ROWS = {(state, row.event): row for row in TABLE for state in row.states}


def allows(state: State, event: Event) -> bool:
    return (state, event) in _ROWS


def decide(state: State, event: Event) -> Row:
    if not allows(state, event):
        raise Denied(state, event)
    return _ROWS[state, event]


def hear(event: Event, *, further_window: bool) -> Event:
    """Return the event that a campaign gets when its activation ends with `event`.

    If there is more to run, a completed or failed activation leads to the next one. An activation that the
    ACS stopped unasked ends the schedule.
    """
    if further_window and event in (E.ACTIVATION_COMPLETED, E.ACTIVATION_FAILED):
        return E.REACTIVATION_NEEDED
    return event

"""Why a slot was lost: the cause of its failed result or, without one, what its campaign was doing then."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from fcc_models.machines.campaign import Event, State
from fcc_models.slots import Run, Slots, Window, runs_starting_in

NO_REPORT = "no report"  # The ACS had the activation, and said nothing of this slot.
NO_DEVICE = "no device"  # The sample named none for the location, so no ACS was asked.
_HALTED = {Event.PAUSE: "paused", Event.STOP: "stopped", Event.ACTIVATION_STOPPED: "stopped"}
HALTS = frozenset(_HALTED.values())
_ACTIVATED = (State.SCHEDULED, State.SCHEDULED_FOR_REACTIVATION, State.RUNNING)


class Cause(StrEnum):
    """The causes that the prober gives its failed results. Another ACS may give causes of its own."""

    OFFLINE = "offline"
    UNKNOWN_DEVICE = "unknown device"
    UNSUPPORTED = "unsupported"
    DEVICE_ERROR = "device error"
    ACS_UNREACHABLE = "ACS unreachable"
    TIMED_OUT = "timed out"
    NONSENSE = "nonsense"
    NOT_TRIED = "not tried"
    LINE_BUSY = "line busy"
    INTERNAL_ERROR = "internal error"


class StateChange(NamedTuple):
    """One of the campaign's own changes of state."""

    at: datetime
    event: Event
    state: State


@dataclass(frozen=True)
class Timeline:
    """What a campaign did, in order of time."""

    runs: Sequence[Run]
    transitions: Sequence[StateChange]

    def causes(self, window: Window) -> list[tuple[datetime, str]]:
        """The instants from which the cause of a lost slot changes, the first being the window's opening."""
        # The last run that started before the window may last into it.
        before = bisect_left(self.runs, window.starts_at, key=lambda run: run.starts_at)
        earlier = [run for run in self.runs[before - 1 : before] if run.ends_at > window.starts_at]
        runs = [*earlier, *runs_starting_in(window, self.runs)]
        first, last = (self._transitions_by(edge) for edge in window.span)
        instants = {window.starts_at, *(transition.at for transition in self.transitions[first:last])}
        instants |= {at for r in runs for at in (r.starts_at, r.started_at, r.over_at, r.ends_at) if at}
        inside = sorted(at for at in instants if window.starts_at <= at < window.ends_at)
        return [(at, self._cause(at, runs)) for at in inside]

    def _cause(self, at: datetime, runs: Sequence[Run]) -> str:
        run = next((run for run in reversed(runs) if run.starts_at <= at < run.ends_at), None)
        if run and run.missed:
            return "window missed"
        if run and at < (run.over_at or run.ends_at):
            if run.started_at:
                return "started late" if at < run.started_at else NO_REPORT
            return run.error or NO_REPORT
        done = self._transitions_by(at)
        latest = self.transitions[done - 1] if done else None
        if latest and latest.event in _HALTED:
            return _HALTED[latest.event]
        if run and run.error:
            return run.error
        if any(later.starts_at > at for later in runs):
            return "started late"
        if run:
            return NO_REPORT
        return "window missed" if latest and latest.state in _ACTIVATED else "not activated"

    def _transitions_by(self, instant: datetime) -> int:
        return bisect_right(self.transitions, instant, key=lambda transition: transition.at)


def by_first_slot(causes: Sequence[tuple[datetime, str]], slots: Slots) -> dict[int, str]:
    """Key each of a window's causes by the first slot whose middle it covers.

    A pause or a stop also takes the slot that it cuts, whose test may not have been due yet.
    """
    found = {}
    for since, cause in causes:
        number = slots.number_at(since)
        past_middle = since - slots.start(number) > slots.end(number) - since
        found[number + (past_middle and cause not in HALTS)] = cause
    return found

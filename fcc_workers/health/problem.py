"""One thing that is wrong, in words."""

from typing import Literal, NamedTuple

# The gravest first. Each is a label in /metrics, and has a section in the runbook.
Kind = Literal[
    "tick_overdue",
    "command_waiting",
    "idle_window",
    "low_coverage",
    "activation_failed",
    "window_missed",
    "failures",
    "dead_letters",
    "alerts_waiting",
]


class Problem(NamedTuple):
    kind: Kind
    text: str  # Whole sentences. They may quote the ACS.
    campaign: str | None = None
    occasion: str | None = None  # The campaign's window or activation. Each occasion is one alert.

"""The kinds of problem, and the form in which each problem is described."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple, get_args

from fcc_models.notices import Notice
from fcc_workers.settings import settings

# The gravest first. Each is a label in /metrics, and has a section in the runbook.
Kind = Literal[
    "redis_down",
    "disk_low",
    "tick_overdue",
    "command_waiting",
    "acs_down",
    "campaign_locked",
    "clock_jumped",
    "idle_window",
    "low_coverage",
    "silent_locations",
    "activation_failed",
    "window_missed",
    "bad_outlook",
    "filing_overdue",
    "quarter_untested",
    "filing_due",
    "filing_changed",
    "backup_failed",
    "backup_missing",
    "upcoming_window",
    "silent_boxes",
    "failures",
    "dead_letters",
    "alerts_waiting",
    "events_waiting",
]
KINDS: tuple[Kind, ...] = get_args(Kind)

PATIENCE = timedelta(minutes=1)  # How long something may wait to be delivered before that is a problem.
CLOCK_TOLERANCE = timedelta(minutes=1)  # A stored time further ahead than this came from a wrong clock.
REMEMBERED = timedelta(days=1)  # How long a loss that nothing has mended stays a problem.
LONGEST_QUOTE = 200


class Problem(NamedTuple):
    kind: Kind
    notice: Notice  # Its words are in fcc_models/notices/problems.toml.
    campaign: str | None = None
    # Tells this problem from others of its kind, such as by its window. Each occasion is alerted once.
    occasion: str = ""
    locations: tuple[str, ...] = ()
    study_area: str | None = None  # These two are set for a problem with an obligation's quarter.
    quarter: str | None = None

    @property
    def text(self) -> str:
        return self.notice.words()


def settled(now: datetime) -> datetime:
    """Return the instant as of which slots are judged, so that a result on its way is not taken for lost."""
    return now - timedelta(seconds=settings().slow_tick_seconds)


def quoted(words: str) -> str:
    """Shorten text from outside, such as an ACS's error, to a part of one line."""
    return " ".join(words[:LONGEST_QUOTE].split())

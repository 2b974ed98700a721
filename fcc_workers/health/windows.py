"""Find the campaigns that will not measure in a window, open or near, although nobody stopped them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, text

from fcc_models.fields import local
from fcc_models.notices import notice
from fcc_models.quarter import Quarter
from fcc_models.schedule import Span, Timetable
from fcc_workers.health.problem import CLOCK_TOLERANCE, Problem

GRACE = timedelta(minutes=1)  # Time for a tick to start a campaign, or for `activate` to follow `create`.
LOOK_AHEAD = timedelta(days=3)

# The campaigns `c` that are meant to measure, each with its own latest transition `last`. An operator who
# stops or retires a campaign has answered its problems. The parameter `name` may narrow them to one.
WATCHED_CAMPAIGNS = """
    campaigns c JOIN LATERAL (
        SELECT id, event, at, stopped_by FROM history
        WHERE campaign_id = c.id AND activation_id IS NULL
          AND event NOT IN ('UPDATED', 'RETIRED', 'UNRETIRED') ORDER BY id DESC LIMIT 1
    ) AS last ON last.stopped_by IS DISTINCT FROM 'request' AND c.retired_at IS NULL AND c.state <> 'ARCHIVED'
        AND (CAST(:name AS text) IS NULL OR c.name = :name)
"""

_TIMETABLES = text("""
    SELECT DISTINCT timetable COLLATE "C" FROM campaigns
    WHERE state NOT IN ('RUNNING', 'ARCHIVED') AND (CAST(:name AS text) IS NULL OR name = :name)
""")
# The campaigns that may miss an open or near window. One that simply waits for that window is left out in
# SQL, so that thousands of healthy campaigns cost little.
_SUSPECTS = text(f"""
    SELECT c.name, c.state, c.timetable, c.scheduled_at, c.practice, last.id, last.event, last.at, (
        SELECT rejoin > 0 AND state = 'PLANNED' OR stop_reason IN ('ACS_ERROR', 'START_TIMEOUT')
        FROM activations WHERE campaign_id = c.id AND starts_at < w.ends_at AND ends_at > :now
        ORDER BY ordinal DESC LIMIT 1
    )
    FROM {WATCHED_CAMPAIGNS} LEFT JOIN unnest(
        CAST(:timetables AS text[]), CAST(:starts AS timestamptz[]), CAST(:ends AS timestamptz[])
    ) AS w (timetable, starts_at, ends_at) ON w.timetable = c.timetable
    WHERE last.at > :future OR c.state <> 'RUNNING' AND w.timetable IS NOT NULL AND (
        w.starts_at <= :now OR c.state = 'PAUSED' OR c.scheduled_at IS NULL OR c.scheduled_at >= w.ends_at)
    ORDER BY c.name
""")

_WHY_AT_REST = {
    "PAUSED": "it is paused",
    "STOPPED": "the ACS stopped it",
    "COMPLETED": "it has completed",
    "FAILED": "its last activation failed",
    "NOT_ACTIVE": "it was not activated after its schedule changed",
}


class _Suspect(NamedTuple):
    name: str
    state: str
    timetable: str
    scheduled_at: datetime | None
    practice: bool
    # The id, event and time of the campaign's latest transition.
    transition_id: int
    event: str
    moved_at: datetime
    failed_in_window: bool | None  # If so, endings.py lists it as a failed activation instead.

    @property
    def timezone(self) -> str:
        return Timetable.load(self.timetable).timezone

    @property
    def waits_until(self) -> datetime | None:
        return None if self.state in _WHY_AT_REST else self.scheduled_at


def not_measuring(tx: Connection, now: datetime, name: str | None) -> Iterator[Problem]:
    windows = {
        stored: window
        for stored in tx.scalars(_TIMETABLES, {"name": name})
        if (window := Timetable.load(stored).window_after(now)) and window.starts_at <= now + LOOK_AHEAD
    }
    asked = {
        "name": name,
        "now": now,
        "future": now + CLOCK_TOLERANCE,
        "timetables": list(windows),
        "starts": [window.starts_at for window in windows.values()],
        "ends": [window.ends_at for window in windows.values()],
    }
    for campaign in map(_Suspect._make, tx.execute(_SUSPECTS, asked).all()):
        if campaign.moved_at > now + CLOCK_TOLERANCE:
            yield _clock_jumped(campaign)
        elif (window := windows[campaign.timetable]).starts_at <= now:
            yield from _idle_window(campaign, window, now)
        else:
            yield from _upcoming_window(campaign, window, now)


def at_most_a_quarter(length: timedelta, window: Span) -> timedelta:
    """Shorten a grace period to a quarter of the window, so that short windows are judged too."""
    return min(length, (window.ends_at - window.starts_at) / 4)


def _clock_jumped(campaign: _Suspect) -> Problem:
    when = local(campaign.moved_at, campaign.timezone)
    cure = "Stop it and activate it again" if campaign.state == "RUNNING" else "Activate it again"
    said = notice("clock_jumped", campaign=campaign.name, when=when, cure=cure)
    return Problem("clock_jumped", said, campaign.name, str(campaign.transition_id))


def _idle_window(campaign: _Suspect, window: Span, now: datetime) -> Iterator[Problem]:
    since = max(campaign.moved_at, window.starts_at)
    if campaign.waits_until and campaign.waits_until <= now:
        since = max(since, campaign.waits_until)
    if not campaign.failed_in_window and now - since >= at_most_a_quarter(GRACE, window):
        when = local(window.starts_at, campaign.timezone)
        said = notice("idle_window", campaign=campaign.name, when=when, why=_why(campaign, now))
        yield Problem("idle_window", said, campaign.name, window.starts_at.isoformat())


def _upcoming_window(campaign: _Suspect, window: Span, now: datetime) -> Iterator[Problem]:
    if not campaign.practice and now - campaign.moved_at >= GRACE:
        when = local(window.starts_at, campaign.timezone)
        said = notice("upcoming_window", campaign=campaign.name, when=when, why=_why(campaign, now))
        # One warning a quarter, unless the campaign moves. Each window that is then lost has its own alert.
        occasion = f"{campaign.transition_id} {Quarter.at(window.starts_at, campaign.timezone)}"
        yield Problem("upcoming_window", said, campaign.name, occasion)


def _why(campaign: _Suspect, now: datetime) -> str:
    if not (due_at := campaign.waits_until):
        return "it was never activated" if campaign.event == "CREATED" else _WHY_AT_REST[campaign.state]
    if due_at <= now:
        return f"it has been due since {local(due_at, campaign.timezone)}, and no tick has started it"
    return f"it waits until {local(due_at, campaign.timezone)}"

"""Windows that are being lost, or just were."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection, text

from fcc_models.fields import local
from fcc_models.schedule import Span, Timetable
from fcc_workers.filing.coverage import Coverage
from fcc_workers.health.problem import Problem
from fcc_workers.settings import settings

REMEMBERED = timedelta(days=1)  # How long a failed or missed activation stays a problem.
# Each of these two is at most a quarter of the window.
IDLE_GRACE = timedelta(minutes=1)  # For a tick to come round, or for `activate` to follow `create`.
WARM_UP = timedelta(minutes=15)  # Until every device has had its first try at a speed test.
FEWEST_LOST = 3  # Of a handful of slots, any share is chance.

_NAMED = "(CAST(:name AS text) IS NULL OR c.name = :name)"
_AT_REST = f"c.state NOT IN ('RUNNING', 'ARCHIVED') AND {_NAMED}"
_TIMETABLES = text(f'SELECT DISTINCT timetable COLLATE "C" FROM campaigns c WHERE {_AT_REST}')
# A STOP with a detail is one that an update made, which nobody meant as the end of the campaign.
_IDLE = text(f"""
    SELECT c.name, c.state, c.timetable, c.scheduled_at, last.event, last.at
    FROM campaigns c, LATERAL (
        SELECT event, at, detail FROM history
        WHERE campaign_id = c.id AND activation_id IS NULL AND event <> 'UPDATED' ORDER BY id DESC LIMIT 1
    ) AS last
    WHERE {_AT_REST} AND c.timetable = ANY(:open) AND NOT (last.event = 'STOP' AND last.detail IS NULL)
    ORDER BY c.name
""")
_ENDED_BADLY = text(f"""
    SELECT c.name, c.timetable, a.id, a.stop_reason, a.starts_at, (
        SELECT detail FROM history
        WHERE campaign_id = c.id AND activation_id = a.id AND a.stop_reason = 'ACS_ERROR'
        ORDER BY id DESC LIMIT 1) AS detail
    FROM activations a JOIN campaigns c ON c.id = a.campaign_id
    WHERE (a.state = 'MISSED' OR a.stop_reason IN ('ACS_ERROR', 'START_TIMEOUT', 'OVERRUN'))
      AND coalesce(a.stopped_at, a.finished_at) > :since AND {_NAMED}
    ORDER BY a.starts_at DESC, c.name
""")
_FAILED_IN_MID_RUN = text("""
    SELECT c.name FROM activations a JOIN campaigns c ON c.id = a.campaign_id
    WHERE a.stop_reason IN ('ACS_ERROR', 'START_TIMEOUT') AND coalesce(a.stopped_at, a.finished_at) > :since
      AND a.ends_at > :now AND c.state IN ('FAILED', 'SCHEDULED_FOR_REACTIVATION')
""")
_RUNNING = text("SELECT name FROM campaigns WHERE state = 'RUNNING' AND name = ANY(:names) ORDER BY name")

_WHY_FAILED = {
    "ACS_ERROR": "the ACS reported an error",
    "START_TIMEOUT": "the ACS did not start it in time",
    "OVERRUN": "the ACS never reported its end",
}
_WHY_IDLE = {
    "PAUSED": "it is paused",
    "STOPPED": "the ACS stopped it",
    "COMPLETED": "it has completed",
    "FAILED": "its last activation failed",
    "NOT_ACTIVE": "it was not activated after its schedule changed",
}


def idle(tx: Connection, now: datetime, name: str | None) -> Iterator[Problem]:
    """Open windows in which nothing runs, although nobody stopped the campaign."""
    windows = {
        stored: window
        for stored in tx.scalars(_TIMETABLES, {"name": name})
        if (window := Timetable.load(stored).window_after(now)) and window.starts_at <= now
    }
    if not windows:
        return
    told_as_failed = set(tx.scalars(_FAILED_IN_MID_RUN, {"since": now - REMEMBERED, "now": now}))
    for campaign, state, stored, due_at, event, since in tx.execute(
        _IDLE, {"name": name, "open": list(windows)}
    ).all():
        window = windows[stored]
        waiting = state not in _WHY_IDLE
        since = max(since, window.starts_at, due_at if waiting and due_at <= now else since)
        if campaign in told_as_failed or now - since < _at_most(IDLE_GRACE, window):
            continue
        timezone = Timetable.load(stored).timezone
        if not waiting:
            why = "it was never activated" if event == "CREATED" else _WHY_IDLE[state]
        elif due_at <= now:
            why = f"it has been due since {local(due_at, timezone)}, and no tick has started it"
        else:
            why = f"it waits until {local(due_at, timezone)}"
        words = f"{campaign} is not measuring in its window of {local(window.starts_at, timezone)}: {why}."
        yield Problem("idle_window", words, campaign, window.starts_at.isoformat())


def thin(tx: Connection, now: datetime, coverages: Mapping[str, Coverage]) -> Iterator[Problem]:
    """Running campaigns with too few measurements of some kind. Cross-talk is excused, as in the rules."""
    percent, short = settings().alert_coverage_percent, dict[str, list[str]]()
    for campaign, each in coverages.items():
        if now - each.window.starts_at >= _at_most(WARM_UP, each.window):
            for kind, (due, ok, crosstalk) in each.slots.items():
                if (lost := due - ok - crosstalk) >= FEWEST_LOST and 100 * (due - lost) < percent * due:
                    short.setdefault(campaign, []).append(f"{lost:,} of {due:,} {kind} slots")
    for campaign in tx.scalars(_RUNNING, {"names": list(short)}).all() if short else ():
        words = f"{campaign} has low coverage in its open window: {', '.join(short[campaign])} are lost."
        yield Problem("low_coverage", words, campaign, coverages[campaign].window.starts_at.isoformat())


def ended_badly(tx: Connection, now: datetime, name: str | None) -> Iterator[Problem]:
    rows = tx.execute(_ENDED_BADLY, {"name": name, "since": now - REMEMBERED}).all()
    for campaign, stored, activation_id, reason, starts_at, detail in rows:
        when = local(starts_at, Timetable.load(stored).timezone)
        if reason:
            why = _WHY_FAILED[reason] + (f" ({' '.join(detail[:200].split())})" if detail else "")
            words = f"{campaign} failed in its activation of {when}: {why}."
            yield Problem("activation_failed", words, campaign, activation_id)
        else:
            words = f"{campaign} missed its window of {when}: it had closed before a tick could start it."
            yield Problem("window_missed", words, campaign, activation_id)


def _at_most(span: timedelta, window: Span) -> timedelta:
    return min(span, (window.ends_at - window.starts_at) / 4)

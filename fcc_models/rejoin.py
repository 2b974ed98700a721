"""Rejoining: after an activation fails inside a scheduled window, a new one takes up the rest of it."""

from datetime import datetime, timedelta

from fcc_models.schedule import Span, Timetable

FIRST_WAIT_SECONDS = 10
LONGEST_WAIT_SECONDS = 300


def rejoin_span(timetable: Timetable, failed_ends_at: datetime, now: datetime, rejoins: int) -> Span | None:
    """Return the span of the activation that replaces one which fails now, or None if there is to be none.

    `rejoins` is how many this window has had, and each doubles the wait. There is no rejoin without a
    schedule, or if the wait outlasts the window or the failed activation's own span.
    """
    window = timetable.window_after(now)
    if window is None:
        return None
    wait = timedelta(seconds=min(FIRST_WAIT_SECONDS * 2**rejoins, LONGEST_WAIT_SECONDS))
    starts_at = max(now + wait, window.starts_at)
    return Span(starts_at, window.ends_at) if starts_at < min(window.ends_at, failed_ends_at) else None

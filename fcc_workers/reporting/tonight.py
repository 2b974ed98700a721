"""The grid of one window: the open one, else the last. Only its results are read, so it is quick."""

from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import Connection

from fcc_models.causes import Timeline
from fcc_models.machines.campaign import State
from fcc_models.schedule import Span
from fcc_models.slots import MICROSECOND, scheduled_windows
from fcc_workers.compliance.campaigns import JudgedCampaign
from fcc_workers.compliance.coverage import Coverage
from fcc_workers.compliance.history import last_start, timeline
from fcc_workers.compliance.quarter import one_window
from fcc_workers.compliance.tally import tally
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.reporting.grid import Grid, grid

# How far back to look for the last window. The short ones spare us listing a year of a dense cron's.
_LOOK_BACK = [timedelta(hours=1), timedelta(days=2), timedelta(days=400)]


class Tonight(NamedTuple):
    window: Span
    grid: Grid
    pauses: list[tuple[datetime, datetime | None]]  # From and until. One that goes on has no end.


def tonight(
    tx: Connection, campaign: JudgedCampaign, coverage: Coverage | None, now: datetime
) -> Tonight | None:
    """`coverage` is the campaign's, if it has a window open."""
    instant = now if coverage else _in_last_window(tx, campaign, now)
    if not instant or not (window := one_window(tx, campaign, instant)):
        return None
    verdict = Verdict([window], tally(tx, [window], now), now, {})
    return Tonight(window.span, grid(verdict), _pauses(window.timeline, window.span, now))


def _in_last_window(tx: Connection, campaign: JudgedCampaign, now: datetime) -> datetime | None:
    """Find an instant in the last window that ran, or that passed while the campaign was not stopped."""
    if not (moves := timeline(tx, campaign.id, Span(now, now + MICROSECOND)).transitions):
        return None
    until = moves[-1].at if moves[-1].state == State.NOT_ACTIVE else now
    life, openings = Span(campaign.revisions[0].created_at, until), [last_start(tx, campaign.id)]
    for back in _LOOK_BACK:
        span = Span(max(until - back, life.starts_at), until)
        if windows := list(scheduled_windows(campaign.revisions, span, life)):
            openings.append(windows[-1].starts_at)
            break
    return max(filter(None, openings), default=None)


def _pauses(moves: Timeline, window: Span, now: datetime) -> list[tuple[datetime, datetime | None]]:
    """List the parts of the window in which the campaign was paused."""
    found = []
    for move, following in pairwise([*moves.transitions, None]):
        assert move is not None
        since, until = max(move.at, window.starts_at), min(following.at if following else now, window.ends_at)
        if move.state == State.PAUSED and since <= until and since < window.ends_at:
            found.append((since, until if following or window.ends_at <= now else None))
    return found

"""The grid of one window: the open one, else the last. Only its results are read, so it is quick."""

from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import Connection, text

from fcc_models.causes import Timeline
from fcc_models.machines.campaign import State
from fcc_models.quarter import Period
from fcc_models.schedule import Span
from fcc_models.slots import MICROSECOND, scheduled_windows, window_at
from fcc_workers.compliance import history
from fcc_workers.compliance.campaigns import JudgedCampaign
from fcc_workers.compliance.coverage import Coverage
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.tally import tally
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.reporting.grid import Grid, grid

# How far back to look for the last window. The short ones spare us listing a year of a dense cron's.
_LOOK_BACK = [timedelta(hours=1), timedelta(days=2), timedelta(days=400)]
# When the last activation that was sent to the ACS was to start.
_LAST_START = text("""
    SELECT starts_at FROM activations WHERE campaign_id = :campaign AND command_seq > 0
    ORDER BY ordinal DESC LIMIT 1
""")


class Tonight(NamedTuple):
    window: Span
    grid: Grid
    pauses: list[tuple[datetime, datetime | None]]  # From and until. One that goes on has no end.


def tonight(
    tx: Connection, campaign: JudgedCampaign, coverage: Coverage | None, now: datetime
) -> Tonight | None:
    """`coverage` is the campaign's, if it has a window open."""
    instant = now if coverage else _in_last_window(tx, campaign, now)
    if not instant or not (window := _one_window(tx, campaign, instant)):
        return None
    verdict = Verdict([window], tally(tx, [window], now), now, {})
    return Tonight(window.span, grid(verdict), _pauses(window.timeline, window.span, now))


def _one_window(tx: Connection, campaign: JudgedCampaign, instant: datetime) -> CampaignQuarter | None:
    """The window that is open at this instant, taken alone. Every test in it counts, whatever its hour."""
    period = Period(campaign.quarter_at(instant))
    longest = timedelta(seconds=max(each.config.cadence.window_seconds for each in campaign.revisions))
    timeline = history.timeline(tx, campaign.id, Span(instant - longest, instant + longest))
    if not (window := window_at(campaign.revisions, timeline.runs, instant)):
        return None
    samples, without_device = history.samples(tx, campaign.id, [window])
    return CampaignQuarter(
        campaign=campaign,
        period=period,
        span=window.span,
        judged_by=campaign.revisions[window.samples[-1].revision - 1],
        measured=[],
        windows=[window],
        samples=samples,
        without_device=without_device,
        timeline=timeline,
        scheduled=True,
        any_hour=True,
    )


def _in_last_window(tx: Connection, campaign: JudgedCampaign, now: datetime) -> datetime | None:
    """Find an instant in the last window that ran, or that passed while the campaign was not stopped."""
    if not (moves := history.timeline(tx, campaign.id, Span(now, now + MICROSECOND)).transitions):
        return None
    until = moves[-1].at if moves[-1].state == State.NOT_ACTIVE else now
    life = Span(campaign.revisions[0].created_at, until)
    openings = [tx.scalar(_LAST_START, {"campaign": campaign.id})]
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
        if (
            move.state == State.PAUSED
            and since < window.ends_at
            and (since < until or (not following and since == until))
        ):
            found.append((since, until if following or window.ends_at <= now else None))
    return found

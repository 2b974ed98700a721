"""Start the planned activation of each campaign whose next window has opened."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from fcc_models.machines.campaign import BETWEEN_WINDOWS, Event
from fcc_models.tables import campaigns
from fcc_workers.engine import locking
from fcc_workers.engine.locking import CAMPAIGNS, Campaign
from fcc_workers.engine.ticks import Pass, PassResult
from fcc_workers.engine.transitions import Transitions


def claim(tx: Connection, now: datetime, limit: int, only: Sequence[int] | None) -> dict[int, Campaign]:
    due = CAMPAIGNS.where(campaigns.c.state == BETWEEN_WINDOWS, campaigns.c.scheduled_at <= now)
    return locking.claim(tx, due.order_by(campaigns.c.scheduled_at), now, limit, only)


def apply(tx: Connection, now: datetime, claimed: Sequence[Campaign]) -> PassResult:
    with Transitions(tx, now, "reactivation tick") as move:
        for campaign in claimed:
            move.campaign(campaign, Event.REACTIVATION_DUE)
    return PassResult(move.counts())


PASS = Pass("reactivation", claim, apply)

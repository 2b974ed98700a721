"""Start the campaigns whose scheduled instant has come."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from fcc_models.machines.campaign import Event, State
from fcc_models.tables import campaigns
from fcc_workers.engine import locking
from fcc_workers.engine.locking import CAMPAIGNS, Campaign
from fcc_workers.engine.ticks import Pass, PassResult
from fcc_workers.engine.transitions import Transitions


def claim(tx: Connection, now: datetime, limit: int, only: Sequence[int] | None) -> dict[int, Campaign]:
    due = CAMPAIGNS.where(campaigns.c.state == State.SCHEDULED, campaigns.c.scheduled_at <= now)
    return locking.claim(tx, due.order_by(campaigns.c.scheduled_at), now, limit, only)


def apply(tx: Connection, now: datetime, claimed: Sequence[Campaign]) -> PassResult:
    with Transitions(tx, now, "schedule tick") as move:
        for campaign in claimed:
            assert campaign.scheduled_at
            # From the instant that was asked for: a late tick must not make a run end late.
            move.campaign(campaign, Event.SCHEDULE_DUE, campaign.timetable.span_at(campaign.scheduled_at))
    return PassResult(move.counts())


PASS = Pass("schedule", claim, apply)

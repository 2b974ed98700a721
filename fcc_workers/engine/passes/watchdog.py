"""End the activations that the ACS has not started, finished or stopped in time."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, or_

from fcc_models.machines.activation import AT_THE_ACS, Event, State
from fcc_models.tables import activations, campaigns
from fcc_workers.engine import locking
from fcc_workers.engine.locking import CAMPAIGNS, Campaign, Where
from fcc_workers.engine.ticks import Outcome, Pass
from fcc_workers.engine.transitions import Transitions
from fcc_workers.settings import settings


def overdue(now: datetime) -> Where:
    """The timeouts count from when the ACS accepted the command, so that its outage is waited out."""
    start_timeout = timedelta(seconds=settings().start_timeout_seconds)
    overrun_grace = timedelta(seconds=settings().overrun_grace_seconds)
    stop_grace = timedelta(seconds=settings().stop_grace_seconds)
    state, accepted_at, ends_at = activations.c["state", "accepted_at", "ends_at"]
    return or_(
        (state == State.DISPATCHING) & (accepted_at <= now - start_timeout),
        state.in_(AT_THE_ACS) & (ends_at <= now - overrun_grace),
        (state == State.STOPPING) & (accepted_at <= now - stop_grace),
        (state == State.STOPPING) & (ends_at <= now - overrun_grace - stop_grace),
    )


def claim(tx: Connection, now: datetime, limit: int, only: Sequence[int] | None) -> dict[int, Campaign]:
    late = overdue(now)
    due = CAMPAIGNS.join(activations, activations.c.campaign_id == campaigns.c.id).where(late)
    oldest_first = due.order_by(func.least(activations.c.accepted_at, activations.c.ends_at))
    # Asked again under the lock: a report may have come in since this statement began.
    return locking.claim(tx, oldest_first, now, limit, only, with_activations=late)


def apply(tx: Connection, now: datetime, claimed: Sequence[Campaign]) -> Outcome:
    with Transitions(tx, now, "watchdog tick") as move:
        for campaign in claimed:
            for activation in list(campaign.activations):  # A copy, as the next one may be planned.
                move.activation(campaign, activation, Event.DEADLINE_PASSED)
    return Outcome(move.counts())


PASS = Pass("watchdog", claim, apply)

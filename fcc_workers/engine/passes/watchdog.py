"""End the activations that the ACS has not accepted, started, finished or stopped in time."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, exists, func, or_, select

from fcc_models.machines.activation import AT_THE_ACS, Event, State
from fcc_models.tables import activations, campaigns, deferred_reports
from fcc_workers.engine import commands, locking
from fcc_workers.engine.locking import CAMPAIGNS, Campaign, Where
from fcc_workers.engine.ticks import Pass, PassResult
from fcc_workers.engine.transitions import Transitions
from fcc_workers.settings import settings

_HAS_DEFERRED_REPORT = exists().where(deferred_reports.c.activation_id == activations.c.id)
_ANY_DEFERRED = select(exists(deferred_reports.select()))


def overdue(now: datetime) -> Where:
    """Build the condition for an activation that is past a deadline.

    The timeouts count from when the ACS accepted the command, so that an outage of the ACS is waited out.
    """
    start_timeout = timedelta(seconds=settings().start_timeout_seconds)
    overrun_grace = timedelta(seconds=settings().overrun_grace_seconds)
    stop_grace = timedelta(seconds=settings().stop_grace_seconds)
    state, accepted_at, ends_at = activations.c["state", "accepted_at", "ends_at"]
    return or_(
        (state == State.DISPATCHING) & accepted_at.is_(None) & (ends_at <= now),  # Its ACTIVATE has expired.
        (state == State.DISPATCHING) & (accepted_at <= now - start_timeout),
        state.in_(AT_THE_ACS) & (ends_at <= now - overrun_grace),
        (state == State.STOPPING) & (accepted_at <= now - stop_grace),
        (state == State.STOPPING) & (ends_at <= now - overrun_grace - stop_grace),
    )


def claim(tx: Connection, now: datetime, limit: int, only: Sequence[int] | None) -> dict[int, Campaign]:
    late = overdue(now) & ~_HAS_DEFERRED_REPORT
    due = CAMPAIGNS.join(activations, activations.c.campaign_id == campaigns.c.id).where(late)
    oldest_first = due.order_by(func.least(activations.c.accepted_at, activations.c.ends_at))
    # Asked again under the lock: a report may have come in since this statement began.
    return locking.claim(tx, oldest_first, now, limit, only, with_activations=late)


def apply(tx: Connection, now: datetime, claimed: Sequence[Campaign]) -> PassResult:
    late = [(campaign, activation) for campaign in claimed for activation in campaign.activations]
    expired = [one.id for _, one in late if one.state == State.DISPATCHING and one.accepted_at is None]
    errors = commands.last_errors(tx, expired) if expired else {}
    with Transitions(tx, now, "watchdog tick") as move:
        for campaign, activation in late:
            if activation.id in errors:
                # Not DEADLINE_PASSED, which would send a STOP for a run that the ACS never heard of.
                detail = f"the ACTIVATE expired: {errors[activation.id] or 'it was not delivered in time'}"
                move.activation(campaign, activation, Event.ACS_FAILED, detail=detail)
            else:
                move.activation(campaign, activation, Event.DEADLINE_PASSED)
    return PassResult(move.counts(), next_tick="deferred" if tx.scalar(_ANY_DEFERRED) else None)


PASS = Pass("watchdog", claim, apply)

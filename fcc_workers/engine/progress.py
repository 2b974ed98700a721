"""Apply the ACS's progress reports to their activations.

Reports of many campaigns arrive together, so they cannot wait for one whose row another client keeps locked.
That campaign's reports are stored in `deferred_reports`, for the deferred tick to apply once it is free.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from itertools import groupby

from sqlalchemy import Connection, select

from fcc_models.machines.activation import Event, allows
from fcc_models.tables import deferred_reports
from fcc_workers import db
from fcc_workers.bulk import any_of, batch, insert_all
from fcc_workers.engine import locking
from fcc_workers.engine.locking import Campaign
from fcc_workers.engine.transitions import Transitions


@dataclass(frozen=True)
class ReportedEvent:
    """An event that a report asks of an activation."""

    campaign_id: int
    activation_id: str
    event: Event
    detail: str | None
    retry: bool
    cause: str


COLUMNS = [field.name for field in fields(ReportedEvent)]
_DEFER = insert_all(deferred_reports, [*COLUMNS, "created_at"]).on_conflict_do_nothing()


def apply_or_defer(tx: Connection, events: Sequence[ReportedEvent]) -> list[bool]:
    """Apply these events in order, or store them for later. Return for each whether it was taken."""
    campaign_ids, named = {one.campaign_id for one in events}, {one.activation_id for one in events}
    locked = locking.lock_available(tx, campaign_ids, named, seconds=0)
    if busy := campaign_ids - locked.keys():
        # A campaign with deferred reports has been waited for in vain already.
        held = select(deferred_reports.c.campaign_id).where(any_of(deferred_reports.c.campaign_id, busy))
        locked |= locking.lock_available(tx, busy - set(tx.scalars(held)), named)
    now = db.now(tx)
    if deferred := [{**vars(one), "created_at": now} for one in events if one.campaign_id not in locked]:
        tx.execute(_DEFER, batch(deferred))
    applied = iter(apply(tx, now, locked, [one for one in events if one.campaign_id in locked]))
    return [next(applied) if one.campaign_id in locked else True for one in events]


def apply(
    tx: Connection, now: datetime, locked: Mapping[int, Campaign], events: Sequence[ReportedEvent]
) -> list[bool]:
    """Apply these events in order to their locked campaigns. Return for each whether the table allowed it."""
    activations = {one.id: one for campaign in locked.values() for one in campaign.activations}
    allowed = []
    for cause, same_cause in groupby(events, lambda one: one.cause):
        with Transitions(tx, now, cause) as move:
            for one in same_cause:
                campaign, activation = locked[one.campaign_id], activations[one.activation_id]
                allowed.append(allows(activation.state, one.event))
                if allowed[-1]:
                    move.activation(campaign, activation, one.event, detail=one.detail, retry=one.retry)
    return allowed

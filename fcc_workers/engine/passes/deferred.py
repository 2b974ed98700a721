"""Apply the reports that were deferred because another client had their campaign locked."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, select

from fcc_models.machines.activation import Event
from fcc_models.tables import activations, campaigns, deferred_reports
from fcc_workers.bulk import any_of
from fcc_workers.engine import locking, progress
from fcc_workers.engine.locking import CAMPAIGNS, Campaign
from fcc_workers.engine.progress import COLUMNS, ReportedEvent
from fcc_workers.engine.ticks import Pass, PassResult


def claim(tx: Connection, now: datetime, limit: int, only: Sequence[int] | None) -> dict[int, Campaign]:
    due = CAMPAIGNS.where(campaigns.c.id.in_(select(deferred_reports.c.campaign_id)))
    reported = activations.c.id.in_(select(deferred_reports.c.activation_id))
    return locking.claim(tx, due, now, limit, only, with_activations=reported)


def apply(tx: Connection, now: datetime, claimed: Sequence[Campaign]) -> PassResult:
    loaded = [activation.id for campaign in claimed for activation in campaign.activations]
    taken = delete(deferred_reports).where(any_of(deferred_reports.c.activation_id, loaded))
    rows = sorted(tx.execute(taken.returning(*deferred_reports.c["id", *COLUMNS])))
    events = [
        ReportedEvent(row.campaign_id, row.activation_id, Event(row.event), row.detail, row.retry, row.cause)
        for row in rows
    ]
    applied = progress.apply(tx, now, {campaign.id: campaign for campaign in claimed}, events)
    return PassResult({"applied": sum(applied)})


PASS = Pass("deferred", claim, apply)

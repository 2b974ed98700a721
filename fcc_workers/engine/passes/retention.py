"""Delete finished work once it is old. Results, revisions, history and dead letters are never touched."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Delete, Table, delete, exists, select, tuple_

from fcc_models.tables import activations, alerts, commands, events, probed_activations, probes, requests
from fcc_workers.bulk import any_of
from fcc_workers.settings import settings

_other = commands.alias("other")


def prune(tx: Connection, now: datetime, limit: int) -> dict[str, int]:
    """Delete up to `limit` old rows from each table, and return the counts. This locks no campaign."""
    before = now - timedelta(days=settings().retention_days)
    # Whether a STOP is sent depends on its ACTIVATE's outcome, so both stay while any command is waiting.
    over = exists().where(activations.c.id == commands.c.activation_id, activations.c.finished_at < before)
    none_waiting = ~exists().where(_other.c.campaign_id == commands.c.campaign_id, _other.c.done_at.is_(None))
    done = _oldest(commands, commands.c.done_at, before, limit, over, none_waiting)
    activation_ids = tx.scalars(done.returning(commands.c.activation_id)).all()

    # The prober remembers an activation to ignore a repeat of its commands. None can come now.
    probed = probed_activations.c
    closed = probed.due_at.is_(None) & ~exists().where(probes.c.activation_id == probed.id)
    forget = delete(probed_activations).where(any_of(probed.id, activation_ids), closed)
    return {
        "commands": len(activation_ids),
        "probed_activations": tx.execute(forget).rowcount,
        "requests": tx.execute(_oldest(requests, requests.c.created_at, before, limit)).rowcount,
        "alerts": tx.execute(_oldest(alerts, alerts.c.created_at, before, limit)).rowcount,
        "events": tx.execute(_oldest(events, events.c.created_at, before, limit)).rowcount,
    }


def _oldest(
    table: Table, age: ColumnElement[datetime], before: datetime, limit: int, *guards: ColumnElement[bool]
) -> Delete:
    key = table.primary_key.columns
    claim = select(*key).where(age < before, *guards).order_by(age).limit(limit).correlate(None)
    return delete(table).where(tuple_(*key).in_(claim.with_for_update(skip_locked=True, of=table)))

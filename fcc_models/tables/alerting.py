"""Alerts, and what finding their causes needs."""

from sqlalchemy import Column, Index, Integer, Table, Text, func, text

from fcc_models.tables.base import Key, Timestamp, metadata
from fcc_models.tables.lifecycle import activations

alerts = Table(
    "alerts",
    metadata,
    Column("id", Key, primary_key=True),  # A digest of its occasion, so that each is posted once.
    Column("text", Text, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("due_at", Timestamp),  # When to post it: now, or after a lease or back-off. Null once posted.
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("detail", Text),  # Why its last attempt failed.
    # Keeps the poster from reading alerts that are posted.
    Index("alerts_due", "due_at", postgresql_where=text("due_at IS NOT NULL")),
    # Keeps pruning from reading alerts that are still young.
    Index("alerts_aged", "created_at"),
)

# Keeps the look for failed and missed activations from reading years of others.
Index(
    "activations_ended_badly",
    func.coalesce(activations.c.stopped_at, activations.c.finished_at),
    postgresql_where=text("state = 'MISSED' OR stop_reason IN ('ACS_ERROR', 'START_TIMEOUT', 'OVERRUN')"),
)

"""Alerts and events that wait to be sent, and what is stored in order to find problems."""

from sqlalchemy import ARRAY, Column, ForeignKey, Index, Integer, Table, Text, func, text

from fcc_models.tables.base import Key, Timestamp, metadata
from fcc_models.tables.lifecycle import activations

alerts = Table(
    "alerts",
    metadata,
    Column("id", Key, primary_key=True),  # A digest of its occasion, so that each is posted once.
    Column("destination", Key, primary_key=True, server_default="FCC_ALERT_URL"),  # Its name, never its URL.
    Column("kind", Text, nullable=False),
    Column("campaign", Text),
    Column("locations", ARRAY(Text), nullable=False, server_default="{}"),
    Column("text", Text, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("due_at", Timestamp),  # When to post it: now, or after a back-off. Null once posted.
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("detail", Text),  # Why its last attempt failed.
    # If that attempt failed for only some recipients: a digest of each one who has the alert.
    Column("reached", ARRAY(Text), nullable=False, server_default="{}"),
    # Keeps the poster from reading alerts that are posted.
    Index("alerts_due", "due_at", postgresql_where=text("due_at IS NOT NULL")),
    # Keeps pruning from reading alerts that are still young.
    Index("alerts_aged", "created_at"),
)

# An activation's end, until FCC_EVENTS_URL has taken it. What it says is read from the activation.
events = Table(
    "events",
    metadata,
    Column("activation_id", ForeignKey(activations.c.id), primary_key=True),
    Column("created_at", Timestamp, nullable=False),
    Column("due_at", Timestamp, nullable=False),  # When to post it: now, or after a back-off.
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("detail", Text),  # Why its last attempt failed.
    # Keeps each batch from sorting a whole backlog.
    Index("events_due", "due_at"),
    # Keeps pruning from reading events that are still young.
    Index("events_aged", "created_at"),
)

# The problems that can come back, such as a late tick, for as long as each lasts.
ongoing_problems = Table(
    "ongoing_problems",
    metadata,
    Column("key", Key, primary_key=True),
    Column("since", Timestamp, nullable=False),
)

# Keeps the look for failed and missed activations from reading years of others.
Index(
    "activations_ended_badly",
    func.coalesce(activations.c.stopped_at, activations.c.finished_at),
    postgresql_where=text("state = 'MISSED' OR stop_reason IN ('ACS_ERROR', 'START_TIMEOUT', 'OVERRUN')"),
)

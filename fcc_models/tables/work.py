"""Work under way: the outbox, remembered requests, stored failures, and when each tick last committed."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from fcc_models.tables.base import Key, Timestamp, metadata, one_of
from fcc_models.tables.lifecycle import activations, campaigns

commands = Table(
    "commands",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("campaign_id", BigInteger, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("activation_id", ForeignKey(activations.c.id), nullable=False),
    Column("type", Text, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("due_at", Timestamp, nullable=False),  # When to publish it: now, or after a lease or back-off.
    Column("lease", Text),
    Column("attempts", Integer, nullable=False, server_default="0"),  # How many tries to send it failed.
    Column("outcome", Text),
    Column("detail", Text),  # Why it was refused, or why its last attempt failed.
    Column("done_at", Timestamp),
    UniqueConstraint("campaign_id", "seq"),
    one_of("type", ["ACTIVATE", "STOP"]),
    one_of("outcome", ["accepted", "refused", "expired"]),
    CheckConstraint("(outcome IS NULL) = (done_at IS NULL)", name="done"),
    # Keeps the outbox tick from reading done commands, and a STOP from queueing behind others' ACTIVATEs.
    Index("commands_due", text("type DESC"), "due_at", postgresql_where=text("done_at IS NULL")),
    # Keeps the search for a campaign's first waiting command from reading its done ones.
    Index("commands_waiting", "campaign_id", "seq", postgresql_where=text("done_at IS NULL")),
    # Keeps pruning from reading commands that are still young.
    Index("commands_aged", "done_at", postgresql_where=text("done_at IS NOT NULL")),
)

requests = Table(
    "requests",
    metadata,
    Column("campaign_id", ForeignKey(campaigns.c.id), primary_key=True),
    Column("request_id", Key, primary_key=True),
    Column("asked", JSONB, nullable=False),
    Column("answer", JSONB, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    # Keeps pruning from reading requests that are still young.
    Index("requests_aged", "created_at"),
)

failures = Table(
    "failures",
    metadata,
    Column("campaign_id", ForeignKey(campaigns.c.id), primary_key=True),
    Column("stage", Text, primary_key=True),
    Column("message", Text, nullable=False),
    Column("traceback", Text, nullable=False),
    Column("count", Integer, nullable=False),
    Column("failed_at", Timestamp, nullable=False),
    Column("retry_at", Timestamp, nullable=False),
    one_of("stage", ["transition", "command", "probe"]),
)

# Progress reports that were answered, but wait for another client to release their campaign's row.
deferred_reports = Table(
    "deferred_reports",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("campaign_id", BigInteger, nullable=False),  # No foreign key: its check would wait for the lock.
    Column("activation_id", ForeignKey(activations.c.id), nullable=False),
    Column("event", Text, nullable=False),
    Column("detail", Text),
    Column("retry", Boolean, nullable=False),
    Column("cause", Text, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    UniqueConstraint("activation_id", "event"),
)

ticks = Table(
    "ticks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("committed_at", Timestamp, nullable=False),
)

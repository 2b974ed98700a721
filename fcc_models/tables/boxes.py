"""Test boxes, and what the test server saw of a practice run's speed tests."""

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from fcc_models.tables.base import Key, Timestamp, metadata
from fcc_models.tables.lifecycle import activations

# A box runs one test at a time, so its row holds its latest order, and no older one.
boxes = Table(
    "boxes",
    metadata,
    Column("name", Key, primary_key=True),
    Column("token_digest", Key, nullable=False, unique=True),  # By SHA-256.
    Column("last_seen", Timestamp),
    Column("status", JSONB),  # What it said of itself then.
    Column("summoned", Boolean, nullable=False, server_default="false"),  # We want it to call again now.
    Column("number", BigInteger, nullable=False, server_default="0"),  # Of the order. It only rises.
    Column("test", JSONB),  # Null if the order was stopped before it was stored.
    Column("start_by", Timestamp),
    Column("taken_by", Text),  # The one run of the box's program that may have the order.
    Column("taken_at", Timestamp),
    Column("stopped", Boolean, nullable=False, server_default="false"),
    Column("outcome", JSONB),
)

witnessed_speeds = Table(
    "witnessed_speeds",
    metadata,
    Column("activation_id", ForeignKey(activations.c.id), primary_key=True),
    Column("location_id", Key, primary_key=True),
    Column("kind", Key, primary_key=True),
    Column("started_at", Timestamp, primary_key=True),
    Column("device_mbps", Double, nullable=False),
    Column("server_mbps", Double, nullable=False),
)

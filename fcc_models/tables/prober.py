"""The prober's work in hand. A closed slot leaves nothing here: its result is the record."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Table, Text, text
from sqlalchemy.dialects.postgresql import JSONB

from fcc_models.tables.base import Key, Timestamp, metadata
from fcc_models.tables.lifecycle import activations

probed_activations = Table(
    "probed_activations",
    metadata,
    Column("id", ForeignKey(activations.c.id), primary_key=True),
    Column("seq", BigInteger, nullable=False),  # Of the last command accepted.
    Column("plan", Text),  # Null if its STOP came first.
    Column("stopped_at", Timestamp),
    Column("due_at", Timestamp),  # When to report its end, once it has no probes. Null after that.
    Index("probed_activations_due", "due_at", postgresql_where=text("due_at IS NOT NULL")),
)

# A row outlives its activations, so that its number never falls.
probed_devices = Table(
    "probed_devices",
    metadata,
    Column("id", Key, primary_key=True),
    Column("number", BigInteger, nullable=False, server_default="0"),  # Of its latest diagnostic.
    Column("due_at", Timestamp),  # Null while it has no probes.
    Column("job", JSONB),  # One column, and so one diagnostic at a time, whichever campaigns want the device.
    Column("server", Text),  # The test server that its speed test occupies.
    Column("leased_until", Timestamp),  # Set while a worker is making the job's next call.
    Index("probed_devices_due", "due_at", postgresql_where=text("due_at IS NOT NULL")),
    # Keeps the count of sessions and speed tests from reading idle devices.
    Index("probed_devices_busy", "id", postgresql_where=text("job IS NOT NULL")),
)

# One kind of test at one location, at its open slot. It moves on in the transaction that stores the result.
probes = Table(
    "probes",
    metadata,
    Column("activation_id", ForeignKey(probed_activations.c.id), primary_key=True),
    Column("location_id", Key, primary_key=True),
    Column("kind", Key, primary_key=True),
    Column("device", ForeignKey(probed_devices.c.id), nullable=False),
    Column("slot_at", Timestamp, nullable=False),
    Column("tries", JSONB),  # What became of this slot so far.
    Index("probes_of_device", "device"),
)

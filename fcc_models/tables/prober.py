"""The prober's work in progress. A closed slot leaves nothing here: its result is the record."""

from sqlalchemy import BigInteger, Column, Double, ForeignKey, ForeignKeyConstraint, Index, Table, Text, text
from sqlalchemy.dialects.postgresql import JSONB

from fcc_models.tables.base import Key, Timestamp, metadata
from fcc_models.tables.lifecycle import activations

# An activation for which the prober has accepted a command.
probed_activations = Table(
    "probed_activations",
    metadata,
    Column("id", ForeignKey(activations.c.id), primary_key=True),
    Column("seq", BigInteger, nullable=False),  # Of the last command accepted.
    Column("plan", Text),  # What to test and when, as JSON. Null if its STOP came before its ACTIVATE.
    Column("stopped_at", Timestamp),
    Column("due_at", Timestamp),  # When to report its end, once it has no probes. Null after that.
    # Keeps the search for activations to end from reading those whose end is reported.
    Index("probed_activations_due", "due_at", postgresql_where=text("due_at IS NOT NULL")),
)

# A device of one ACS, by that ACS's id for it. The row outlives its activations, so that the device's tests
# are never numbered twice, and so that a practice run sizes the tests of the week.
probed_devices = Table(
    "probed_devices",
    metadata,
    Column("acs", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    Column("number", BigInteger, nullable=False, server_default="0"),  # Of its latest diagnostic.
    Column("due_at", Timestamp),  # Null while it has no probes.
    Column("job", JSONB),  # One column, and so one diagnostic at a time, whichever campaigns want the device.
    Column("server", Text),  # The test server that its speed test occupies.
    Column("leased_until", Timestamp),  # Set while a worker is making the job's next call.
    Column("serial", Key),  # The name that a location gave the device, if that was not its id.
    Column("model", Text),  # As of its latest speed measurement.
    # The speeds to size the next tests for: the latest measured, or less after a timeout.
    Column("download_mbps", Double),
    Column("upload_mbps", Double),
    # Keeps a batch from reading devices that are not due.
    Index("probed_devices_due", "acs", "due_at", postgresql_where=text("due_at IS NOT NULL")),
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
    Column("acs", Key, nullable=False),
    Column("device", Key, nullable=False),
    Column("slot_at", Timestamp, nullable=False),
    Column("tries", JSONB),  # What has been tried in this slot so far.
    Column("advertised_mbps", Double),  # The location's, in this direction.
    ForeignKeyConstraint(["acs", "device"], [probed_devices.c.acs, probed_devices.c.id]),
    # Keeps loading a device from reading the probes of the others.
    Index("probes_of_device", "device", "acs"),
)

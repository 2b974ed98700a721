"""How far the automatic backups have got."""

from sqlalchemy import BigInteger, Boolean, CheckConstraint, Column, Index, Table, Text, text, true

from fcc_models.tables.base import Timestamp, metadata
from fcc_models.tables.lifecycle import activations

# It has one row while automatic backups are on, so that a process without their settings knows it too.
backup_state = Table(
    "backup_state",
    metadata,
    Column("only_row", Boolean, primary_key=True, server_default=true()),
    Column("as_of", Timestamp, nullable=False),  # When the last backup began, or else they were turned on.
    # How many test evenings and certifications the last backup holds.
    Column("occasions", BigInteger, nullable=False, server_default="0"),
    Column("failure", Text),  # Why the last attempt failed.
    Column("retry_at", Timestamp),
    CheckConstraint("only_row", name="one_row"),
)

# Keeps the look for an evening without a backup from reading years of others.
Index("activations_finished", activations.c.finished_at, postgresql_where=text("finished_at IS NOT NULL"))

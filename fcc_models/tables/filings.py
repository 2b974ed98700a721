"""What a carrier filed, and the record of each export and certification."""

from typing import get_args

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    false,
)
from sqlalchemy.dialects.postgresql import JSONB

from fcc_models.api.filings import FilingEvent, Origin
from fcc_models.tables.base import Key, Timestamp, metadata, one_of
from fcc_models.tables.lifecycle import campaigns
from fcc_models.tables.obligations import obligations

# A filing copies all that it needs, as an invoice does. Triggers refuse any change to it or its files.
filings = Table(
    "filings",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("obligation_id", ForeignKey(obligations.c.id), nullable=False),
    Column("quarter", Key, nullable=False),
    Column("origin", Text, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("digest", Text, nullable=False),  # Of its two CSV files, its outcome and its figures.
    Column("summary", Text, nullable=False),  # Its verdict in brief, as JSON.
    one_of("origin", get_args(Origin)),
    # Keeps finding one quarter's filings from reading the others.
    Index("filings_of_quarter", "obligation_id", "quarter"),
)

filing_files = Table(
    "filing_files",
    metadata,
    Column("filing_id", ForeignKey(filings.c.id), primary_key=True),
    Column("name", Key, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),  # Each part is compressed by itself, with zlib.
)

# Each event has a row for each of its campaigns. A withdrawal is a further event.
filing_events = Table(
    "filing_events",
    metadata,
    Column("campaign_id", ForeignKey(campaigns.c.id), primary_key=True),
    Column("quarter", Key, primary_key=True),
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("event", Text, nullable=False),
    Column("at", Timestamp, nullable=False),
    Column("actor", Text, nullable=False),
    Column("files", JSONB(none_as_null=True)),  # Of an export: each file's rows and SHA-256.
    Column("results", BigInteger),  # Of an export: how many the campaign then had in the quarter.
    Column("obligation_id", ForeignKey(obligations.c.id)),
    Column("filing_id", ForeignKey(filings.c.id)),
    Column("reason", Text),
    Column("certified_on", Date),
    Column("confirmation", Text),
    Column("accepted", Text),  # Of a certification: the digest of the differing data that it accepts.
    Column("to_rebuild", Boolean, nullable=False, server_default=false()),  # From before filings were stored.
    one_of("event", get_args(FilingEvent)),
    # Keeps finding one obligation's certifications from reading those of the others.
    Index("filing_events_of_obligation", "obligation_id", "quarter"),
)

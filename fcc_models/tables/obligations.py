"""What a carrier owes, which campaigns measure it, and how each of its quarters stands."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    false,
    true,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from fcc_models.tables.base import Key, Timestamp, metadata
from fcc_models.tables.lifecycle import campaigns

# Every quarter in these tables is text such as 2027Q1, which sorts in the order of time.
obligations = Table(
    "obligations",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("owner", Key, nullable=False),  # "area 411001", or "campaign kansas" if that has no study area.
    Column("study_area", Text),
    Column("download_mbps", Double, nullable=False),
    Column("upload_mbps", Double, nullable=False),
    Column("profile", Key, nullable=False),
    Column("timezone", Text, nullable=False),  # Of its first campaign. Its deadlines end at that midnight.
    # The stated sizes, by the first quarter of each. The key "" stands for all quarters.
    Column("sample_sizes", JSONB, nullable=False, server_default="{}"),
    Column("last_quarter", Key),
    Column("pre_testing_until", Key),
    Column("waiver", Text),
    Column("let_off_until", Key),  # The last quarter whose deadline had passed when obligations were added.
    UniqueConstraint("owner", "download_mbps", "upload_mbps", "profile"),
)

# Every obligation that a campaign has ever been in. No row is deleted, so a mark reaches one that it left.
members = Table(
    "members",
    metadata,
    Column("campaign_id", ForeignKey(campaigns.c.id), primary_key=True),
    Column("obligation_id", ForeignKey(obligations.c.id), primary_key=True),
    Column(
        "revisions", ARRAY(Integer), nullable=False
    ),  # The quarters that these judge are the obligation's.
    # Keeps finding one obligation's campaigns from reading those of the others.
    Index("members_of_obligation", "obligation_id"),
)

# A year's figure for a standard that the carrier measures elsewhere. The latest row counts.
declarations = Table(
    "declarations",
    metadata,
    Column("obligation_id", ForeignKey(obligations.c.id), primary_key=True),
    Column("year", Integer, primary_key=True),
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("value", Double, nullable=False),  # Hours of outage, or a voice score: the profile says which.
    Column("at", Timestamp, nullable=False),
    Column("actor", Text, nullable=False),
)

# Only the background task `statuses` writes these rows.
statuses = Table(
    "statuses",
    metadata,
    Column("obligation_id", ForeignKey(obligations.c.id), primary_key=True),
    Column("quarter", Key, primary_key=True),
    Column("marked", Boolean, nullable=False, server_default=true()),  # Something has changed since.
    Column("judged_at", Timestamp),
    Column("holds_until", Timestamp),  # When the passing of time may next change it. Null for never.
    Column("rests_until", Timestamp),  # It is not renewed sooner, so that a slow verdict cannot take a core.
    Column("summary", Text),  # As JSON. Null if the quarter is certified, or has no windows or results.
    Column("sample_size", Integer, nullable=False, server_default="0"),  # Which later quarters then need.
    Column("campaign", Text),  # The one that a problem with its filing names.
    Column("owes_from", Key),  # The quarter from which its campaigns make the obligation owe filings.
    Column("live_results", Boolean, nullable=False, server_default=false()),  # Real, and not imported.
    Column("tested", Boolean, nullable=False, server_default=false()),  # It has a real week or real results.
    Column("findings", JSONB(none_as_null=True)),  # The problems that take long to find, if any.
)

# A writer's note that a campaign's quarter needs judging again. Triggers on `activations`, `members` and
# `campaigns` add them. The table has no key and no foreign key, so no writer waits for another.
marks = Table(
    "marks",
    metadata,
    Column("campaign_id", BigInteger, nullable=False),
    Column("quarter", Key),  # Null for every quarter.
)

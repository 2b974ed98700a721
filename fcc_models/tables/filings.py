"""The record of filings: each export, and each certification."""

from sqlalchemy import BigInteger, Column, ForeignKey, Identity, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from fcc_models.tables.base import Key, Timestamp, metadata, one_of
from fcc_models.tables.lifecycle import campaigns

# A row for each campaign of a filing, so that it holds however campaigns are pooled later.
filings = Table(
    "filings",
    metadata,
    Column("campaign_id", ForeignKey(campaigns.c.id), primary_key=True),
    Column("quarter", Key, primary_key=True),  # Such as 2027Q1.
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("event", Text, nullable=False),
    Column("at", Timestamp, nullable=False),
    Column("actor", Text, nullable=False),
    Column("files", JSONB(none_as_null=True)),  # Of an export: each file's rows and SHA-256.
    Column("results", BigInteger),  # Of an export: how many the campaign then had in the quarter.
    one_of("event", ["exported", "exported_not_for_filing", "certified"]),
)

"""What is worked out ahead of time from the results. `fcc check` compares both tables with them.

Writers only ever add rows here, so that none waits for another, and the retention tick tidies up. Neither
table has a foreign key, whose check would lock the campaign and make a tick pass it over.
"""

from sqlalchemy import BigInteger, Boolean, Column, Date, Identity, Integer, Table, Text

from fcc_models.tables.base import Key, Timestamp, metadata

# How many results were ever added to, and removed from, a campaign's day: the sums of its rows. Triggers on
# `results` write them, so they commit with the results, in whatever order those come.
result_counts = Table(
    "result_counts",
    metadata,
    Column("campaign_id", BigInteger, primary_key=True),
    Column("day", Date, primary_key=True),  # In UTC.
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("simulated", Boolean, nullable=False),
    Column("added", BigInteger, nullable=False),
    Column("removed", BigInteger, nullable=False),  # Only somebody's own SQL removes or changes a result.
)

# The verdicts of one quarter in brief, with all that decides whether they still hold. The latest row counts.
summaries = Table(
    "summaries",
    metadata,
    Column("scope", Key, primary_key=True),  # A study area, or a campaign that has none.
    Column("quarter", Key, primary_key=True),  # Such as 2027Q1.
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("setup_digest", Text, nullable=False),  # Of the program, and the campaigns' definitions and runs.
    Column("results_digest", Text, nullable=False),  # Of their result counts.
    Column("as_of", Timestamp, nullable=False),
    Column("holds_until", Timestamp),  # When the passing of time may next change them. Null for never.
    Column("verdicts", Text, nullable=False),  # A JSON list, with one for each obligation.
)

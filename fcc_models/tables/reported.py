"""What the ACS reported: results, which are never changed, and the reports that could not be used."""

from typing import get_args

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    false,
)

from fcc_models.reports import Kind, Status
from fcc_models.tables.base import Key, Timestamp, metadata, one_of
from fcc_models.tables.lifecycle import activations, locations

results = Table(
    "results",
    metadata,
    Column("campaign_id", BigInteger, primary_key=True),
    Column("location_id", Key, primary_key=True),
    Column("kind", Key, primary_key=True),
    Column("started_at", Timestamp, primary_key=True),
    Column("activation_id", ForeignKey(activations.c.id)),  # An archive has none.
    Column("revision", Integer, nullable=False),  # Its activation's, unless only another has the location.
    Column("status", Text, nullable=False),
    Column("target", Text),
    Column("ended_at", Timestamp),
    Column("bytes", BigInteger),
    Column("latency_ms", Double),
    Column("packets_sent", Integer),
    Column("packets_received", Integer),
    Column("detail", Text),
    Column("simulated", Boolean, nullable=False),
    Column("cause", Text),  # Why it failed, such as `offline`. Lost slots are grouped by this.
    ForeignKeyConstraint(
        ["campaign_id", "location_id", "revision"],
        [locations.c.campaign_id, locations.c.location_id, locations.c.revision],
    ),
    one_of("kind", get_args(Kind)),
    one_of("status", get_args(Status)),
    CheckConstraint(
        "status <> 'ok' OR CASE kind WHEN 'latency' THEN packets_received BETWEEN 0 AND packets_sent"
        " ELSE ended_at > started_at AND bytes >= 0 END IS TRUE",
        name="measured",
    ),
    # Keeps counting one activation's results from reading its campaign's other evenings.
    Index("results_of_activation", "activation_id"),
    # Keeps listing the few that failed, or met cross-talk, from reading all the others.
    Index(
        "results_not_ok",
        "campaign_id",
        "location_id",
        "kind",
        "started_at",
        postgresql_where="status <> 'ok'",
    ),
)

dead_letters = Table(
    "dead_letters",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("digest", Key, nullable=False, unique=True),  # Of the report, so that each is kept once.
    Column("report", Text, nullable=False),  # JSON in ASCII: jsonb would refuse NUL and NaN.
    Column("reason", Text, nullable=False),
    Column("simulated", Boolean, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("dismissed_at", Timestamp),  # Once it is set, the dead letter is no longer counted.
)

# How many results were ever added to, and removed from, a campaign's day: the sums of its rows. Triggers on
# `results` add a row for each statement, so no writer waits for another, and the counts commit with the
# results. There is no foreign key, whose check would lock the campaign and make a tick pass it over.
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
    Column("noticed", Boolean, nullable=False, server_default=false()),  # Until then, it marks its quarter.
)

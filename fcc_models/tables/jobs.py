"""Work that outlasts an HTTP request, such as an archive's import, stored until a worker has done it."""

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    text,
)
from sqlalchemy.dialects.postgresql import JSON

from fcc_models.tables.base import Key, Timestamp, metadata

jobs = Table(
    "jobs",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("service", Text, nullable=False),
    Column("actor", JSON, nullable=False),
    Column("arguments", JSON, nullable=False),  # Of the request, without its files.
    Column("created_at", Timestamp, nullable=False),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("attempted_at", Timestamp),  # When its latest attempt began.
    Column("done", BigInteger, nullable=False, server_default="0"),
    Column("total", BigInteger),
    Column("answer", JSON(none_as_null=True)),  # The service's response or refusal.
    Column("finished_at", Timestamp),
    # Keeps the search for the next job from reading those that are finished.
    Index("jobs_unfinished", "id", postgresql_where=text("finished_at IS NULL")),
)

# Uploads go through the database because the worker may be on another host. They go when their job finishes.
job_files = Table(
    "job_files",
    metadata,
    Column("job_id", ForeignKey(jobs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("field", Key, primary_key=True),  # Of the request.
    Column("part", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

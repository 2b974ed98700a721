"""A backup into an empty database, in one transaction, so that no worker sees its old sequence numbers."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from alembic.script import ScriptDirectory
from sqlalchemy import inspect, select

import fcc_models
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns, dead_letters, metadata
from fcc_workers import db
from fcc_workers.backup.server import Programs, failure, reached
from fcc_workers.health.problems import count

# `fcc up` and compose make the tables by themselves, and their workers may be reading them. Taking all
# the locks or none cannot deadlock with a tick.
_DROP_EMPTY_TABLES = """
    DO $$ BEGIN
        FOR attempt IN 1..3000 LOOP
            BEGIN
                LOCK {tables} NOWAIT;
                IF EXISTS (SELECT FROM campaigns) THEN RAISE 'a campaign was created meanwhile'; END IF;
                DROP TABLE {tables};
                RETURN;
            EXCEPTION WHEN lock_not_available THEN PERFORM pg_sleep(0.01);
            END;
        END LOOP;
        RAISE 'another session keeps the tables locked';
    END $$;
"""

# The ACS may have seen any number of commands since the backup, also from an earlier restore of it. Only
# the clock is sure to have passed them all. Counted in seconds from 2026, it fits 32 bits until 2094.
_JUMP = """
    RESET search_path;
    WITH jumps AS (
        SELECT id,
            greatest(0, date_part('epoch', clock_timestamp() - '2026-01-01Z')::bigint - command_seq) AS by
        FROM campaigns WHERE state <> 'ARCHIVED'
    ), waiting AS (
        UPDATE commands m SET seq = seq + by, lease = NULL, due_at = least(due_at, now())
        FROM jumps WHERE jumps.id = m.campaign_id AND done_at IS NULL
        RETURNING activation_id, seq, by
    ), theirs AS (
        UPDATE activations a SET command_seq = seq
        FROM waiting WHERE (a.id, a.command_seq) = (activation_id, seq - by)
    )
    UPDATE campaigns c SET command_seq = command_seq + by FROM jumps WHERE jumps.id = c.id;
"""


def restore(file: Path) -> tuple[int, list[str]]:
    """Returns the number of campaigns, and the names of those that are RUNNING."""
    with file.open("rb") as opened:
        if opened.read(5) != b"PGDMP":
            raise Refusal("invalid", f"{file} is not a backup")
    with reached() as programs:
        tables = _empty_tables()
        _require_ours(programs, file)
        with _one_transaction(programs) as script:
            print(
                _DROP_EMPTY_TABLES.format(tables=", ".join(tables)) if tables else "", file=script, flush=True
            )
            portable = ["--no-owner", "--no-privileges", "--no-tablespaces", "--no-comments"]
            damaged = f"nothing was restored, because {file} is damaged"
            programs.run("pg_restore", *portable, "--file=-", file.absolute(), stdout=script, failing=damaged)
            print(_JUMP, file=script)
        db.migrate()
        with db.transaction(long=True) as tx:
            tx.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")  # A dump holds no statistics.
            running = select(campaigns.c.name).where(campaigns.c.state == "RUNNING").order_by("name")
            return count(tx, campaigns), list(tx.scalars(running))


def _empty_tables() -> list[str]:
    with db.transaction() as tx:
        tables = inspect(tx).get_table_names()
        held = [f"the table {name}" for name in tables if name not in (*metadata.tables, "alembic_version")]
        held += [
            t.name.replace("_", " ") for t in (campaigns, dead_letters) if t.name in tables and count(tx, t)
        ]
    if held:
        raise Refusal("conflict", f"a restore needs an empty database, and this one holds {held[0]}")
    return tables


def _require_ours(programs: Programs, file: Path) -> None:
    unreadable = f"{file} is damaged, or from a PostgreSQL newer than this server's {programs.major}"
    arguments = ["--data-only", "--table=alembic_version", "--file=-"]
    sql = programs.run("pg_restore", *arguments, file.absolute(), failing=unreadable)
    if not (version := re.search(r"FROM stdin;\n(\w+)\n", sql)):
        raise Refusal("invalid", f"{file} is the backup of another program's database")
    migrations = ScriptDirectory(Path(fcc_models.__file__).with_name("migrations"))
    if version[1] not in {migration.revision for migration in migrations.walk_revisions()}:
        raise Refusal("invalid", f"{file} is from a newer release, or from another program")


@contextmanager
def _one_transaction(programs: Programs) -> Iterator[IO[str]]:
    """Runs the SQL written to it. A script that is cut short gets no COMMIT, so psql rolls it back."""
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        arguments = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
        psql = programs.start(
            "psql", *arguments, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors
        )
        assert psql.stdin
        try:
            with suppress(BrokenPipeError), psql:
                print("BEGIN;", file=psql.stdin)
                yield psql.stdin
                print("COMMIT;", file=psql.stdin)
        finally:
            if psql.wait():  # Then pg_restore has only lost its reader, and this is the cause.
                errors.seek(0)
                raise failure("nothing was restored", errors.read())

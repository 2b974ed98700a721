"""Load a backup into an empty schema, in one transaction, so no worker sees its old sequence numbers."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO, NamedTuple

from sqlalchemy import Connection, func, inspect, select

from fcc_models.refusal import Refusal
from fcc_models.tables import accounts, boxes, campaigns, metadata
from fcc_workers import db
from fcc_workers.backup.server import Programs, client_programs, first_error

# A database is not empty if one of these tables has a row. Each is given with its refusal's code.
_DATA = {
    "campaigns": "restore_over_campaigns",
    "dead_letters": "restore_over_dead_letters",
    "accounts": "restore_over_accounts",
    "boxes": "restore_over_boxes",
}
# Tables that come back empty. A session may have been ended since the backup, and must not work again.
# The automatic backups start afresh, since the old installation's files may be gone.
_LEFT_EMPTY = ("sessions", "backup_state")
_END_OF_ROWS = "\\.\n"

# Drops the empty tables that `fcc up` or Compose has already made. Workers may be reading those tables, so
# this takes all the locks or none, which cannot deadlock with a tick.
_DROP_EMPTY_TABLES = """
    DO $$ DECLARE trigger_functions text; BEGIN
        FOR attempt IN 1..3000 LOOP
            BEGIN
                LOCK {tables} NOWAIT;
                IF {holds_data} THEN RAISE 'the database is no longer empty'; END IF;
                SELECT string_agg(DISTINCT tgfoid::regprocedure::text, ', ') INTO trigger_functions
                FROM pg_trigger WHERE tgrelid = ANY ('{{{tables}}}'::regclass[]) AND NOT tgisinternal;
                DROP TABLE {tables};
                IF trigger_functions <> '' THEN EXECUTE 'DROP FUNCTION ' || trigger_functions; END IF;
                RETURN;
            EXCEPTION WHEN lock_not_available THEN PERFORM pg_sleep(0.01);
            END;
        END LOOP;
        RAISE 'another session keeps the tables locked';
    END $$;
"""

# An ACS ignores a command whose `seq` is not above those it has seen, and it may have seen any number since
# the backup. So each campaign's `seq` jumps to the seconds since 2026, which fit 32 bits until 2094.
_ADVANCE_SEQUENCE_NUMBERS = """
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


class Restored(NamedTuple):
    campaigns: int
    running: list[str]  # The names of the campaigns that are RUNNING.
    users: list[str]
    tokens: list[str]
    boxes: list[str]


def restore(file: Path, audit: Callable[[Connection], None]) -> Restored:
    """Restore this backup. `audit` records the restore, which explains the gap in the audit trail."""
    with file.open("rb") as opened:
        if opened.read(5) != b"PGDMP":
            raise Refusal("not_a_backup", file=file)
    with client_programs() as programs:
        _load(programs, file)
    db.migrate()
    with db.transaction(long=True) as tx:
        audit(tx)
        tx.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")  # A dump holds no statistics.
        account_names = select(accounts.c.name).order_by("name")
        return Restored(
            campaigns=db.count(tx, campaigns),
            running=list(tx.scalars(select(campaigns.c.name).filter_by(state="RUNNING").order_by("name"))),
            users=list(tx.scalars(account_names.filter_by(token_digest=None))),
            tokens=list(tx.scalars(account_names.filter_by(password_hash=None))),
            boxes=list(tx.scalars(select(boxes.c.name).order_by("name"))),
        )


def _load(programs: Programs, file: Path) -> None:
    with db.transaction(any_schema=True) as tx:
        target = db.own_schema(tx)
        tables = _require_empty(tx, target)
    if tables:
        db.refuse_newer_database()
    source = _schema_of_backup(programs, file)
    with db.transaction(any_schema=True) as tx:
        quoted = tx.execute(select(func.quote_ident(source), func.quote_ident(target))).one()
    with _one_transaction(programs) as script:
        if tables:
            holds_data = " OR ".join(f"EXISTS (TABLE {name})" for name in _DATA if name in tables) or "false"
            print(_DROP_EMPTY_TABLES.format(tables=", ".join(tables), holds_data=holds_data), file=script)
        portable = ["--no-owner", "--no-privileges", "--no-tablespaces", "--no-comments"]
        arguments = [*portable, f"--schema={source}", "--file=-", str(file.absolute())]
        sql = programs.lines("pg_restore", *arguments, failing=partial(Refusal, "backup_damaged", file=file))
        script.writelines(_adapt(sql, *quoted))
        # The dump has changed the session's settings, which a pooler would pass on to its next client.
        print("RESET ALL;", _ADVANCE_SEQUENCE_NUMBERS, file=script)


def _require_empty(tx: Connection, schema: str) -> list[str]:
    """Refuse a schema that holds anything but our own unused tables, and return the names of those."""
    tables = inspect(tx).get_table_names(schema)
    if foreign := [name for name in tables if name not in (*metadata.tables, "alembic_version")]:
        raise Refusal("restore_over_foreign_table", table=foreign[0])
    for name, code in _DATA.items():
        if name in tables and db.count(tx, metadata.tables[name]):
            raise Refusal(code)
    return tables


def _schema_of_backup(programs: Programs, file: Path) -> str:
    """Return the schema that holds our tables in this backup. Refuse one that this release cannot load."""
    unreadable = partial(Refusal, "backup_unreadable", file=file, major=programs.major)
    contents = programs.run("pg_restore", "--list", file.absolute(), failing=unreadable)
    if not (schema := re.search(rf" INDEX (.+) {db.MARKER_INDEX} ", contents)):
        raise Refusal("backup_of_another_program", file=file)
    arguments = ["--data-only", f"--schema={schema[1]}", "--table=alembic_version", "--file=-"]
    sql = programs.run("pg_restore", *arguments, file.absolute(), failing=unreadable)
    version = re.search(r"FROM stdin;\n(\w+)\n", sql)
    if not version or version[1] not in db.KNOWN_SCHEMAS:
        raise Refusal("backup_of_unknown_schema", file=file)
    return schema[1]


def _adapt(sql: Iterator[str], old: str, new: str) -> Iterator[str]:
    """Point a dump's statements, but not its rows, at another schema, and drop the rows of `_LEFT_EMPTY`.

    pg_restore has an option for neither.
    """
    qualifier = re.compile(rf"(?<=[ ']){re.escape(old)}\.")
    unwanted = tuple(f"COPY {old}.{table} " for table in _LEFT_EMPTY)
    for line in sql:
        yield qualifier.sub(lambda _: f"{new}.", line)
        if line.startswith("COPY "):
            wanted = not line.startswith(unwanted)
            yield from (row for row in takewhile(lambda row: row != _END_OF_ROWS, sql) if wanted)
            yield _END_OF_ROWS


@contextmanager
def _one_transaction(programs: Programs) -> Iterator[IO[str]]:
    """Give a stream of SQL for psql to run. If the block raises, there is no COMMIT, so it is rolled back."""
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        arguments = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
        psql = programs.start(
            "psql", *arguments, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors
        )
        assert psql.stdin
        try:
            with suppress(BrokenPipeError), psql:
                print("BEGIN; RESET ALL;", file=psql.stdin)
                yield psql.stdin
                print("COMMIT;", file=psql.stdin)
        finally:
            if psql.wait():  # psql's error comes first: pg_restore then fails only for want of a reader.
                errors.seek(0)
                raise Refusal("restore_failed", cause=first_error(errors.read()))

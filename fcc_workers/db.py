"""PostgreSQL: transactions and their time limits, the clock, which errors are outages, and migrations."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from psycopg import InternalError
from psycopg.pq import TransactionStatus
from sqlalchemy import Connection, Table, func, inspect, select, text
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

import fcc_models
from fcc_models.refusal import Refusal
from fcc_workers import connections, disk
from fcc_workers.connections import engine as engine
from fcc_workers.settings import SettingError, data_dir

log = logging.getLogger(__name__)
T = TypeVar("T")

# How long we wait for the answer to a statement. The server's own timeouts are shorter, so that it says why.
REPLY_SECONDS = 35
LONG_REPLY_SECONDS = 3600
LOCK_SECONDS = 25
# An index that every release has had, and whose name no other application is likely to use.
MARKER_INDEX = "activations_live"
NEWER_RELEASE = "a newer release migrated this database: run that release in place of this one"
# The schemas that this release knows. Listed now, because an upgrade may replace the files while we run.
KNOWN_SCHEMAS = sorted(file.name[:4] for file in Path(fcc_models.__path__[0]).glob("migrations/versions/0*"))

# How every transaction begins, whatever the server's defaults:
# - READ COMMITTED is the usual level, so that a read after a lock sees what the lock's last holder wrote.
# - PgBouncer passes a session from client to client. RESET drops the last client's settings, and LOCAL
#   leaves none to the next.
# - The idle timeout takes a frozen worker's row locks away.
# - JIT would spend longer compiling our statements than running them.
# - The other settings are what the driver and our SQL expect.
_BEGIN = """
    BEGIN ISOLATION LEVEL {isolation};
    RESET ALL;
    SET LOCAL idle_in_transaction_session_timeout = '{idle}s';
    SET LOCAL statement_timeout = '{statement}s';
    SET LOCAL lock_timeout = '{lock}';
    SET LOCAL jit = off;
    SET LOCAL application_name = 'fcc-workers';
    SET LOCAL client_encoding = UTF8;
    SET LOCAL TimeZone = 'UTC';
    SET LOCAL DateStyle = 'ISO, YMD';
    SET LOCAL IntervalStyle = postgres;
    SET LOCAL extra_float_digits = 1;
"""

# Every transaction shares this advisory lock, and an upgrade takes it alone. So no transaction that has
# checked the schema's version can find the schema changed.
_SCHEMA_LOCK = "'alembic_version'::regclass::oid::bigint"
# Our own error code. It counts as an outage, so that work waits for a process of the newer release.
_OTHER_RELEASE = "57P99"
_CHECK_SCHEMA = f"""
    DO $$ BEGIN
        IF NOT pg_try_advisory_xact_lock_shared({_SCHEMA_LOCK}) THEN
            RAISE SQLSTATE '{_OTHER_RELEASE}' USING MESSAGE = 'the database is being upgraded';
        ELSIF EXISTS (SELECT FROM alembic_version WHERE version_num > '{KNOWN_SCHEMAS[-1]}')
                AND to_regclass('{MARKER_INDEX}') IS NOT NULL THEN
            RAISE SQLSTATE '{_OTHER_RELEASE}' USING MESSAGE = '{NEWER_RELEASE}';
        END IF;
    END $$
"""

# By default, a server keeps the session of a host that was cut off for two hours, and after a few partitions
# has no connection left. This is set for our role in our database, unless somebody has chosen a value.
# A login may change only its own settings, so it first leaves any role that it has taken with SET ROLE.
_END_DEAD_SESSIONS = """
    SET LOCAL ROLE NONE;
    DO $$ DECLARE
        alter_role text := 'ALTER ROLE SESSION_USER IN DATABASE ' || quote_ident(current_database());
    BEGIN
        IF (SELECT source FROM pg_settings WHERE name = 'tcp_keepalives_idle') = 'default' THEN
            EXECUTE alter_role || ' SET tcp_keepalives_idle = 10';
            EXECUTE alter_role || ' SET tcp_keepalives_interval = 5';
        END IF;
    END $$
"""

_MIGRATING = func.hashtext("fcc migrate")  # The key of an advisory lock.

_LOCK_TIMEOUT = "55P03"
# Lost connection, deadlock, resources exhausted, shutdown or start-up, I/O error, lock timeout, read-only
# standby.
_OUTAGES = ("08", "40", "53", "57P", "58", _LOCK_TIMEOUT, connections.READ_ONLY)
# A full quota has only the code of any internal error, so it is told apart by the server's source file.
_INTERNAL_ERROR, _FILE_WRITERS = "XX000", ("md.c", "fd.c", "buffile.c", "slru.c", "xlog.c")
_waits_for_locks = ContextVar("waits_for_locks", default=True)
# A front sets this to a function that says whether its client has left. That ends a long transaction.
client_has_left = ContextVar[Callable[[], bool] | None]("client_has_left", default=None)


class Locked(Exception):
    """A transaction under `without_waiting_for_locks` met a lock, and was rolled back."""


@contextmanager
def transaction(
    *, long: bool = False, isolation: str = "READ COMMITTED", any_schema: bool = False
) -> Iterator[Connection]:
    """Open a transaction that commits unless the block raises. With `long`, a statement may take an hour.

    A database that a newer release has migrated is refused. `any_schema` skips that check, for work that
    needs none of our tables.
    """
    lock = f"{LOCK_SECONDS}s" if _waits_for_locks.get() else "200ms"
    begin = _BEGIN.format(isolation=isolation, idle=0 if long else 20, statement=0 if long else 30, lock=lock)
    try:
        with _begin(begin if any_schema else begin + _CHECK_SCHEMA) as tx:
            connection: Any = tx.connection.driver_connection
            connection.reply_seconds = LONG_REPLY_SECONDS if long else REPLY_SECONDS
            connection.is_abandoned = client_has_left.get() if long else None
            try:
                yield tx
            except connections.Abandoned:
                tx.invalidate()
                raise Refusal("client_left") from None
            connection.is_abandoned = None
            # PostgreSQL answers the COMMIT of an aborted transaction by rolling back, with no error.
            if connection.info.transaction_status != TransactionStatus.INTRANS:
                raise RuntimeError("the transaction was aborted or ended before its commit")
            tx.commit()
    except DBAPIError as error:
        if _sqlstate(error) == _LOCK_TIMEOUT and not _waits_for_locks.get():
            raise Locked from error
        raise


def _begin(statements: str, *, may_reconnect: bool = True) -> Connection:
    """Begin a transaction in one round trip. If the pooled connection has died, do so on a new one."""
    tx = engine().connect()
    try:
        tx.exec_driver_sql(statements)
    except DBAPIError as error:
        tx.close()
        if may_reconnect and error.connection_invalidated:
            return _begin(statements, may_reconnect=False)
        raise
    return tx


@contextmanager
def without_waiting_for_locks() -> Iterator[None]:
    """Make the transactions in this block raise `Locked` if a lock is not free within a moment."""
    token = _waits_for_locks.set(False)
    try:
        yield
    finally:
        _waits_for_locks.reset(token)


def long_transaction() -> AbstractContextManager[Connection]:
    """Open a transaction whose statements may take long, for imports and checks."""
    return transaction(long=True)


def snapshot() -> AbstractContextManager[Connection]:
    """A transaction that sees one instant, so that a verdict, its plots and its files agree."""
    return transaction(long=True, isolation="REPEATABLE READ")


def stream(tx: Connection, query: str, values: Mapping[str, object], batch: int) -> Iterator[Any]:
    """Yield a large query's rows, holding only one batch of them in memory.

    The cursor is plain SQL and ends with the transaction, so a reader may stop early and close nothing.
    """
    cursor = f"stream_{uuid4().hex}"
    tx.execute(text(f"DECLARE {cursor} NO SCROLL CURSOR FOR {query}"), values)
    while rows := tx.exec_driver_sql(f"FETCH {batch} FROM {cursor}").all():
        yield from rows


def now(tx: Connection) -> datetime:
    """Read the database's clock, the only one we trust. Unlike SQL's now(), it moves on in a transaction."""
    instant: datetime = tx.exec_driver_sql("SELECT clock_timestamp()").scalar_one()
    return instant.astimezone(UTC)


def count(tx: Connection, table: Table) -> int:
    return tx.execute(select(func.count()).select_from(table)).scalar_one()


def is_outage(error: BaseException) -> bool:
    """Return whether the same work may well succeed later, so that no row or request is to blame."""
    if not isinstance(error, DBAPIError):
        return False
    code = _sqlstate(error)
    if code == _INTERNAL_ERROR and isinstance(error.orig, InternalError):
        return error.orig.diag.source_file in _FILE_WRITERS
    unreachable = code is None and isinstance(error, OperationalError)
    return error.connection_invalidated or unreachable or (code or "").startswith(_OUTAGES)


def schema_trouble(error: BaseException) -> str | None:
    """Return the error's words, if it says that the database is newer than we are or is being upgraded."""
    if isinstance(error, DBAPIError) and _sqlstate(error) == _OTHER_RELEASE:
        return str(error.orig).partition("\n")[0]
    return None


def refuse_newer_database() -> None:
    """Keep a process from starting on a newer release's database. It may start while PostgreSQL is down."""
    try:
        with transaction():
            pass
    except DBAPIError as error:
        if schema_trouble(error) == NEWER_RELEASE:
            raise SettingError(f"FCC_DATABASE_URL: {NEWER_RELEASE}") from None
    finally:
        engine().dispose()  # A worker forks next, and its children must not inherit a connection.


def _sqlstate(error: DBAPIError) -> str | None:
    return getattr(error.orig, "sqlstate", None)


def explain(error: DBAPIError) -> str:
    """Describe a database error in one line that names the server, but not the password."""
    cause = str(error.orig).partition("\n")[0]
    if _sqlstate(error) in ("42P01", "42703"):
        cause += ": run `fcc migrate`"
    elif disk.is_full():
        cause += f" (the disk of {data_dir()} is full)"
    return f"PostgreSQL at {connections.address()} (FCC_DATABASE_URL): {cause}"


def lock_held() -> Refusal:
    return Refusal("lock_held", seconds=LOCK_SECONDS)


@contextmanager
def refuse_if_unavailable() -> Iterator[None]:
    """Turn trouble with the database into a refusal that names it."""
    try:
        yield
    except (IntegrityError, DataError):
        raise  # The database is well, and the fault is in our code.
    except DBAPIError as error:
        if _sqlstate(error) == _LOCK_TIMEOUT:
            raise lock_held() from error
        raise Refusal("database_error", cause=explain(error)) from error
    except PoolTimeout as error:
        raise Refusal("database_busy") from error


def wait_out_outage(action: Callable[[], T]) -> T:
    """Repeat the action until no outage interrupts it. It may have committed, and so must bear a repeat."""
    pause = 0.05
    while True:
        try:
            return action()
        except DBAPIError as error:
            if not is_outage(error):
                raise
            log.warning("Waiting for %s", explain(error))
            time.sleep(pause := min(2 * pause, 2))


def retry_on_outage(work: Callable[[Connection], T]) -> T:
    """Run the work in a transaction, and again in a new one after each outage."""

    def attempt() -> T:
        with transaction() as tx:
            return work(tx)

    return wait_out_outage(attempt)


def own_schema(tx: Connection) -> str:
    """Return the schema that holds our tables, or else the one to create them in, if it is fit for that."""
    of_index = """SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                  WHERE c.oid = to_regclass(%s)"""
    if installed := tx.exec_driver_sql(of_index, (MARKER_INDEX,)).scalar():
        return str(installed)
    schema, encoding = tx.execute(select(func.current_schema(), func.getdatabaseencoding())).one()
    if encoding != "UTF8":
        raise SettingError(f"FCC_DATABASE_URL: the database's encoding is {encoding}: create it as UTF8")
    if schema is None:
        raise SettingError("FCC_DATABASE_URL: the search_path names no schema that this user may use")
    if inspect(tx).has_table("alembic_version", schema):
        raise SettingError(
            f"FCC_DATABASE_URL: the schema {schema} holds another application's alembic_version:"
            " give fcc-workers a database or a schema of its own"
        )
    return str(schema)


def migrate() -> None:
    """Bring the schema up to date, all or nothing. A second caller waits, then finds nothing to do."""
    with transaction(long=True, any_schema=True) as tx:
        tx.exec_driver_sql("SET LOCAL lock_timeout = 0")
        if not tx.scalar(select(func.pg_try_advisory_xact_lock(_MIGRATING))):
            _say("Waiting for another process, which is bringing the database up to date.")
            tx.execute(select(func.pg_advisory_xact_lock(_MIGRATING)))
        # Our schema alone, so that Alembic finds no other application's alembic_version further on the path.
        tx.execute(select(func.set_config("search_path", func.quote_ident(own_schema(tx)), True)))
        upgrade(tx, "head")
        tx.exec_driver_sql(_END_DEAD_SESSIONS)


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def upgrade(tx: Connection, revision: str) -> None:
    """Run the migrations up to this one, in the caller's transaction."""
    from alembic import command, config, util  # Slow to import, and only needed here.

    def before_upgrade(stored: str) -> None:
        _say(f"Upgrading the database from schema {stored}. This waits for any session that uses its tables.")
        tx.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")

    alembic = config.Config(attributes={"connection": tx, "say": _say, "before_upgrade": before_upgrade})
    alembic.set_main_option("script_location", "fcc_models:migrations")
    try:
        command.upgrade(alembic, revision)
    except util.CommandError as error:
        raise SettingError(f"FCC_DATABASE_URL: {NEWER_RELEASE} ({error})") from None

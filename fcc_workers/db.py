"""PostgreSQL: connections, transactions, the clock, and which errors are outages."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from typing import TypeVar

import psycopg
from sqlalchemy import Connection, Engine, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from fcc_workers.settings import SettingError, settings

log = logging.getLogger(__name__)
T = TypeVar("T")

# LOCAL, because PgBouncer hands the session to someone else afterwards. A frozen worker loses its row locks
# to the first timeout. JIT would spend longer compiling these statements than running them.
_BEGIN = """
    SET LOCAL idle_in_transaction_session_timeout = '{idle}s';
    SET LOCAL statement_timeout = '{statement}s';
    SET LOCAL lock_timeout = '30s';
    SET LOCAL TimeZone = 'UTC';
    SET LOCAL jit = off
"""

# Lost connection, deadlock, resources exhausted, shutdown or start-up, lock timeout, read-only standby.
_OUTAGES = ("08", "40", "53", "57P", "55P03", "25006")


def engine() -> Engine:
    """One per process, because a forked child must not share its parent's connections."""
    return _engine(settings().require("database_url"), os.getpid())


@cache
def _engine(url: str, pid: int) -> Engine:
    try:
        address = make_url(url).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        raise SettingError("FCC_DATABASE_URL: not of the form postgresql://USER:PASSWORD@HOST/NAME") from None
    # The keepalives end a wait for a server that vanished without closing the connection.
    limits = {
        "connect_timeout": 5,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
    }
    return create_engine(
        address,
        module=psycopg,  # Imported before workers fork, so that no first task waits for it.
        pool_pre_ping=True,
        hide_parameters=True,  # Errors reach Flower, and parameters hold subscriber ids.
        connect_args={**limits, "prepare_threshold": None, "application_name": "fcc-workers"},
    )


@contextmanager
def transaction(*, long: bool = False) -> Iterator[Connection]:
    """Commits if the block ends well. `long` lifts the time limits, for imports, exports and checks."""
    with engine().begin() as tx:
        tx.exec_driver_sql(_BEGIN.format(idle=0 if long else 20, statement=0 if long else 60))
        yield tx


def now(tx: Connection) -> datetime:
    """The only clock. Unlike SQL's now(), it moves on while the transaction waits for a lock."""
    instant: datetime = tx.exec_driver_sql("SELECT clock_timestamp()").scalar_one()
    return instant.astimezone(UTC)


def is_outage(error: BaseException) -> bool:
    """Whether the same work may well succeed later, so that no row or request is to blame."""
    if not isinstance(error, DBAPIError):
        return False
    code = getattr(error.orig, "sqlstate", None)
    unreachable = code is None and isinstance(error, OperationalError)
    return error.connection_invalidated or unreachable or (code or "").startswith(_OUTAGES)


def explain(error: DBAPIError) -> str:
    """One line for a person, without the password."""
    url, cause = engine().url, str(error.orig).partition("\n")[0]
    if getattr(error.orig, "sqlstate", None) in ("42P01", "42703"):
        cause += ": run `fcc migrate`"
    return f"PostgreSQL at {url.host or 'its socket'}:{url.port or 5432} (FCC_DATABASE_URL): {cause}"


def patiently(work: Callable[[Connection], T]) -> T:
    """Run one transaction, waiting out any outage. A commit may go unconfirmed: work must bear a repeat."""
    pause = 0.05
    while True:
        try:
            with transaction() as tx:
                return work(tx)
        except DBAPIError as error:
            if not is_outage(error):
                raise
            log.warning("Waiting for %s", explain(error))
            time.sleep(pause := min(2 * pause, 2))


def migrate() -> None:
    """Bring the schema up to date, all or nothing. A second caller waits, then finds nothing to do."""
    from alembic import command, config, util  # Slow to import, and only needed here.

    with transaction(long=True) as tx:
        tx.exec_driver_sql("SET LOCAL lock_timeout = 0")
        tx.execute(select(func.pg_advisory_xact_lock(func.hashtext("fcc migrate"))))
        alembic = config.Config(attributes={"connection": tx})
        alembic.set_main_option("script_location", "fcc_models:migrations")
        try:
            command.upgrade(alembic, "head")
        except util.CommandError as error:
            raise SettingError(
                f"FCC_DATABASE_URL: a newer release migrated this database ({error})"
            ) from None

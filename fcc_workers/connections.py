"""Connections to PostgreSQL: reading FCC_DATABASE_URL, finding the primary, and a deadline on every wait."""

import os
import re
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import cache
from itertools import cycle
from typing import Any

import psycopg
from psycopg.errors import _WaitTimeout
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError

from fcc_workers.settings import SettingError, settings

# For each step before a transaction's own statements: getting a free connection, BEGIN, connecting anew.
# A server that has frozen is so reported within three times this.
CONNECT_SECONDS = 4
POOL_SIZE, POOL_OVERFLOW = 5, 10
READ_ONLY = "25006"

_CONNECT_OPTIONS = {
    "connect_timeout": CONNECT_SECONDS,
    # These end a wait for a host that vanished without closing the connection, also in a long transaction.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
    "client_encoding": "UTF8",
    "application_name": "fcc-workers",
    "prepare_threshold": None,  # Prepared statements are session state, which PgBouncer does not keep.
}
_SEVERAL_HOSTS = re.compile(r"(?P<start>[^/]+//(?:[^@]*@)?)(?P<hosts>[^@/?]*,[^@/?]*)(?P<end>[/?][^@]*)?")
_HOST_AND_PORT = re.compile(r"\[?(?P<host>.*?)\]?(?::(?P<port>\d*))?")


class Abandoned(Exception):
    """Nobody waits for the answer any more, so the statement was cancelled and its connection closed."""


class DeadlineConnection(psycopg.Connection[Any]):
    """A connection that closes itself if the server takes longer than `reply_seconds` to answer.

    The server's own timeouts do not help when it is frozen, or when a proxy keeps the connection open but
    passes nothing on. Keepalives do not either, since the other end's kernel still answers them.
    """

    reply_seconds: float = CONNECT_SECONDS
    is_abandoned: Callable[[], bool] | None = None  # Asked before each statement, and while one runs.

    def cursor(self, name: str = "", **options: Any) -> Any:
        """Refuse the driver's named cursors, which SQLAlchemy's `yield_per` uses.

        One that is left open sends CLOSE when it is garbage-collected. By then the pool may have lent the
        connection to another request, whose transaction that CLOSE would abort.
        """
        if name:
            raise TypeError("a named cursor can outlive its transaction: use db.stream")
        return super().cursor(**options)

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            watched = _until(self.is_abandoned, gen) if self.is_abandoned else gen
            return super().wait(watched, interval, timeout or self.reply_seconds)
        except Abandoned:
            with suppress(psycopg.OperationalError):
                self.cancel_safe(timeout=CONNECT_SECONDS)
            self.pgconn.finish()  # The cancellation may arrive late, and must not hit another's statement.
            raise
        except _WaitTimeout:
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no reply within {self.reply_seconds:g} s") from None


def _until(is_abandoned: Callable[[], bool], steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Pass on psycopg's steps of a statement. `ready` is empty at first, and after each idle interval."""
    ready = None
    try:
        while ready or not is_abandoned():
            ready = yield steps.send(ready)
    except StopIteration as end:
        return end.value
    raise Abandoned


def engine() -> Engine:
    """Return this process's connection pool. A forked child must not share its parent's connections.

    Outside `db.transaction`, each statement commits by itself.
    """
    return _engine(settings().require("database_url"), os.getpid())


@cache
def _engine(url: str, pid: int) -> Engine:
    try:
        pool = create_engine(
            _parse(url),
            module=psycopg,  # Imported before workers fork, so that no first task waits for it.
            isolation_level="AUTOCOMMIT",  # `db.transaction` sends BEGIN itself, along with its settings.
            pool_size=POOL_SIZE,
            max_overflow=POOL_OVERFLOW,
            pool_timeout=CONNECT_SECONDS,
            hide_parameters=True,  # Errors reach Flower, and parameters hold subscriber ids.
            connect_args=_CONNECT_OPTIONS,
        )
    except (ArgumentError, ValueError):
        raise SettingError("FCC_DATABASE_URL: not of the form postgresql://USER:PASSWORD@HOST/NAME") from None

    @event.listens_for(pool, "do_connect")
    def connect(dialect: object, record: object, args: Any, options: Any) -> DeadlineConnection:
        return DeadlineConnection.connect(*args, **options)

    @event.listens_for(pool, "checkin")
    def forget_the_borrower(connection: Any, record: object) -> None:
        if connection is not None:
            connection.reply_seconds, connection.is_abandoned = CONNECT_SECONDS, None

    @event.listens_for(pool, "handle_error")
    def leave_a_demoted_server(context: ExceptionContext) -> None:
        if getattr(context.original_exception, "sqlstate", None) == READ_ONLY:
            context.is_disconnect = True

    return pool


def _parse(url: str) -> URL:
    """Read a URL, also with libpq's `host1:port,host2:port`, which SQLAlchemy takes only as parameters."""
    if several := _SEVERAL_HOSTS.fullmatch(url):
        found = [match for one in several["hosts"].split(",") if (match := _HOST_AND_PORT.fullmatch(one))]
        hosts = {
            "host": ",".join(one["host"] for one in found),
            "port": ",".join(one["port"] or "5432" for one in found),
        }
        parsed = make_url(several["start"] + (several["end"] or "")).update_query_dict(hosts)
    else:
        parsed = make_url(url)
    if "," in ",".join(parsed.normalized_query.get("host", ())):
        parsed = parsed.set(query={"target_session_attrs": "read-write", **parsed.query})
    return parsed.set(drivername="postgresql+psycopg")


def unpooled() -> psycopg.Connection:
    """Open a connection outside this process's pool, for a caller who will close it."""
    given: dict[str, Any] = options() | _CONNECT_OPTIONS
    return psycopg.connect(**given)


def options() -> dict[str, str]:
    """Return FCC_DATABASE_URL as libpq's parameters, such as `host`, `port` and `password`."""
    _, given = engine().dialect.create_connect_args(engine().url)
    return {name: str(value) for name, value in given.items() if name != "context"}


def address() -> str:
    """Return the servers' hosts and ports, for a message."""
    hosts, ports = options().get("host", "its socket").split(","), options().get("port", "").split(",")
    return ", ".join(f"{host}:{port or 5432}" for host, port in zip(hosts, cycle(ports)))

"""A lease lets one process at a time, on any host, do a piece of work.

It is a PostgreSQL lock, held by a transaction that does nothing else. So it needs no heartbeat: a slow
process keeps its lease, and a process that dies loses it at once, along with its connection.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, text

from fcc_workers import db

# The key includes a table's id, because another installation may live in another schema of this database.
_TRY_LOCK = text("SELECT pg_try_advisory_xact_lock(to_regclass('alembic_version')::int, hashtext(:name))")
# The first setting takes the lease from a process that is frozen, and the others from a host that vanished.
_TIME_LIMITS = """
    SET LOCAL idle_in_transaction_session_timeout = '{seconds}s';
    SET LOCAL tcp_keepalives_idle = 30;
    SET LOCAL tcp_keepalives_interval = 5
"""


@dataclass(frozen=True)
class Lease:
    _tx: Connection

    def confirm(self) -> None:
        """Raise the database's error if the lease is lost, as when its connection was cut."""
        self._tx.exec_driver_sql("SELECT")


@contextmanager
def lease(name: str, seconds: int) -> Iterator[Lease | None]:
    """Hold the named lease during the block, which must end within `seconds`. Yield None if it is taken."""
    # A lease may last for hours, and must not keep an upgrade waiting.
    with db.transaction(any_schema=True) as tx:
        is_ours = tx.scalar(_TRY_LOCK, {"name": name})
        tx.exec_driver_sql(_TIME_LIMITS.format(seconds=seconds))
        yield Lease(tx) if is_ours else None

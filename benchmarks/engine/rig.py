"""What every contestant runs on: the same two servers, an empty database each time, and its own processes."""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import redis

from fcc_workers.local import servers
from fcc_workers.local.process import Process, start_all, stop_all
from fcc_workers.settings import settings


@dataclass(frozen=True)
class Rig:
    logs: Path
    postgres_url: str
    broker_url: str

    @property
    def database_url(self) -> str:
        return f"{self.postgres_url.rpartition('/')[0]}/bench"

    def empty(self) -> None:
        with psycopg.connect(self.postgres_url, autocommit=True) as admin:
            admin.execute("DROP DATABASE IF EXISTS bench WITH (FORCE)")
            admin.execute("CREATE DATABASE bench")
        redis.Redis.from_url(self.broker_url).flushall()

    def settle(self) -> None:
        """As if the set-up were long past, so that nobody is timed with its after-effects."""
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")
            connection.execute("CHECKPOINT")


def configure(**values: object) -> None:
    os.environ.update({f"FCC_{name.upper()}": str(value) for name, value in values.items()})
    settings.cache_clear()


@contextmanager
def throw_away_rig() -> Iterator[Rig]:
    for name in [name for name in os.environ if name.upper().startswith(("FCC_", "CELERY_"))]:
        del os.environ[name]
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with servers.postgres(folder) as postgres, servers.valkey(folder) as valkey:
            rig = Rig(folder / "logs", postgres.url, valkey.url)
            configure(data_dir=folder, database_url=rig.database_url, broker_url=rig.broker_url)
            yield rig


@contextmanager
def running(processes: Sequence[Process]) -> Iterator[None]:
    try:
        start_all(processes)
        yield
    finally:
        stop_all(processes, seconds=0)


@contextmanager
def held(processes: Sequence[Process]) -> Iterator[None]:
    """Freeze them while their work is queued, so that all of it is due at once when the block ends."""
    for process in processes:
        os.killpg(process.pid, signal.SIGSTOP)
    yield
    for process in processes:
        os.killpg(process.pid, signal.SIGCONT)

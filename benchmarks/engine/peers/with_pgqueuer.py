"""PGQueuer on asyncpg, run by its own command: with its default batch of 10, and with 100."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import asyncpg
from pgqueuer import PgQueuer
from pgqueuer.db import AsyncpgDriver
from pgqueuer.models import Job
from pgqueuer.queries import Queries

from benchmarks.engine.peers.race import Peer
from fcc_workers.local.children import Child
from fcc_workers.settings import settings


@asynccontextmanager
async def worker() -> AsyncIterator[PgQueuer]:
    queuer = PgQueuer(AsyncpgDriver(await asyncpg.connect(settings().database_url)))

    @queuer.entrypoint("nothing")
    async def nothing(job: Job) -> None:
        pass

    print("ready")
    yield queuer


async def _with_queries(use: Callable[[Queries], Awaitable[object]]) -> None:
    connection = await asyncpg.connect(settings().database_url)
    await use(Queries(AsyncpgDriver(connection)))
    await connection.close()


def peer(flags: str = "") -> Peer:
    return Peer(
        2 * [Child(f"-m pgqueuer run {__name__}:worker --log-level INFO {flags}", "ready")],
        lambda n: asyncio.run(_with_queries(lambda q: q.enqueue(["nothing"] * n, [None] * n, [0] * n))),
        "SELECT id FROM pgqueuer",
        lambda: asyncio.run(_with_queries(Queries.install)),
    )

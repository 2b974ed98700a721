"""PGQueuer on asyncpg and uvloop, as its own command runs it: with its default batch of 10, and with 100."""

import asyncio
import sys
from collections.abc import Awaitable, Callable

import asyncpg
import uvloop
from pgqueuer import PgQueuer
from pgqueuer.db import AsyncpgDriver
from pgqueuer.models import Job
from pgqueuer.queries import Queries

from benchmarks.engine.peers.race import Peer
from fcc_workers.local.children import Child
from fcc_workers.settings import settings


async def work(batch_size: int) -> None:
    queuer = PgQueuer(AsyncpgDriver(await asyncpg.connect(settings().database_url)))

    @queuer.entrypoint("nothing")
    async def nothing(job: Job) -> None:
        pass

    print("ready")
    await queuer.run(batch_size=batch_size)


async def _with_queries(use: Callable[[Queries], Awaitable[object]]) -> None:
    connection = await asyncpg.connect(settings().database_url)
    await use(Queries(AsyncpgDriver(connection)))
    await connection.close()


def peer(batch_size: int) -> Peer:
    return Peer(
        2 * [Child(f"-m {__name__} {batch_size}", "ready")],
        lambda n: asyncio.run(_with_queries(lambda q: q.enqueue(["nothing"] * n, [None] * n, [0] * n))),
        "SELECT id FROM pgqueuer",
        lambda: asyncio.run(_with_queries(Queries.install)),
    )


if __name__ == "__main__":
    uvloop.run(work(int(sys.argv[1])))

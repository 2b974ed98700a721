"""Procrastinate, with an async task and ten at a time in each worker."""

from procrastinate import App, PsycopgConnector

from benchmarks.engine.peers.race import Peer
from fcc_workers.local.children import Child
from fcc_workers.settings import settings

app = App(connector=PsycopgConnector(conninfo=settings().database_url))


@app.task(name="nothing")
async def nothing() -> None:
    pass


def _install() -> None:
    with app.open():
        app.schema_manager.apply_schema()


def _enqueue(count: int) -> None:
    with app.open():
        nothing.batch_defer(*[{}] * count)


PEER = Peer(
    2 * [Child(f"-m {__name__}", "ready")],
    _enqueue,
    "SELECT id FROM procrastinate_jobs WHERE status IN ('todo', 'doing')",
    _install,
)

if __name__ == "__main__":
    print("ready")
    app.run_worker(concurrency=10)

"""DBOS, with an empty workflow on a queue that each worker polls ten times a second for up to 500."""

import threading

from dbos import DBOS, DBOSClient

from benchmarks.engine.peers.race import Peer
from fcc_workers.local.children import Child
from fcc_workers.settings import settings

URL = settings().require("database_url")


@DBOS.workflow(name="nothing")
def nothing() -> None:
    pass


def _enqueue(count: int) -> None:
    client = DBOSClient(system_database_url=URL)
    for _ in range(count):
        client.enqueue({"queue_name": "jobs", "workflow_name": "nothing"})
    client.destroy()


PEER = Peer(
    2 * [Child(f"-m {__name__}", "ready to work")],
    _enqueue,
    "SELECT status FROM dbos.workflow_status WHERE status IN ('ENQUEUED', 'PENDING')",
)

if __name__ == "__main__":
    DBOS(config={"name": "bench", "system_database_url": URL, "log_level": "WARNING"})
    DBOS.launch()
    DBOS.register_queue("jobs", worker_concurrency=500, polling_interval_sec=0.1)
    print("ready to work")
    threading.Event().wait()

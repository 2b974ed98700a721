"""Celery on Redis: with its defaults for jobs, and with our control worker's settings for answers."""

import time

from celery import Celery
from celery.result import ResultSet

from benchmarks.engine.peers.race import Peer, processes
from benchmarks.engine.rig import Rig, running
from fcc_workers.local.children import Child
from fcc_workers.settings import settings

app = Celery(broker=settings().broker_url, backend=settings().broker_url, set_as_current=False)
WORKER = f"-m celery -A {__name__} worker -c 2 --without-mingle --without-gossip"
READY = "[queues]"


@app.task(ignore_result=True)
def nothing() -> None:
    pass


@app.task(acks_late=True, reject_on_worker_lost=True)
def answer(campaign: str) -> dict[str, bool]:
    return {"ok": True}


def _enqueue(count: int) -> None:
    for _ in range(count):
        nothing.delay()


PEER = Peer([Child(WORKER, READY)], _enqueue, pending=None)


def answers_per_second(rig: Rig, count: int) -> float:
    rig.empty()
    with running(processes(rig, [Child(f"{WORKER} --prefetch-multiplier 1 --task-events", READY)])):
        app.send_task(answer.name, kwargs={"campaign": "first"}).get(timeout=60)
        began = time.monotonic()
        for _ in range(2):
            sent = [app.send_task(answer.name, kwargs={"campaign": f"asked-{n}"}) for n in range(count // 2)]
            assert all(one["ok"] for one in ResultSet(sent).join_native(timeout=600))
        return count / (time.monotonic() - began)

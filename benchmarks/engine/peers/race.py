"""Time a peer, as we are timed: workers ready, all the work due at once, until the last is done."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import psycopg
from redis import Redis

from benchmarks.engine.rig import Rig, held, running
from fcc_workers.local import children
from fcc_workers.local.children import Child
from fcc_workers.local.process import Process


@dataclass(frozen=True)
class Peer:
    workers: Sequence[Child]
    enqueue: Callable[[int], None]
    pending: str | None  # SQL for the jobs that are not done. None where they wait in Redis.
    install: Callable[[], None] = lambda: None


def processes(rig: Rig, workers: Sequence[Child]) -> list[Process]:
    env = {"PYTHONPATH": str(Path(__file__).parents[3])}
    return [children.process(f"peer-{n}", worker, rig.logs, env) for n, worker in enumerate(workers)]


def jobs_per_second(rig: Rig, peer: Peer, count: int) -> float:
    rig.empty()
    peer.install()
    workers = processes(rig, peer.workers)
    with running(workers):
        time.sleep(2)  # Some say that they are ready before they listen.
        with held(workers):
            peer.enqueue(count)
            rig.settle()
        began = time.monotonic()
        _wait_until_done(rig, peer)
        return count / (time.monotonic() - began)


def _wait_until_done(rig: Rig, peer: Peer) -> None:
    with psycopg.connect(rig.database_url, autocommit=True) as sql, Redis.from_url(rig.broker_url) as redis:
        while sql.execute(f"{peer.pending} LIMIT 1").fetchone() if peer.pending else redis.llen("celery"):
            time.sleep(0.025)

"""The probe task's work: play a round, make its calls, and hand their answers to the next round.

The task never waits for a slow device. A thread stores the answers of calls that outlast it, and a call that
dies with its worker is made again when its lease runs out.
"""

import os
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from threading import Thread

from fcc_workers import db
from fcc_workers.acs.prober import calls, store
from fcc_workers.acs.prober.gateway import Gateway
from fcc_workers.acs.prober.rounds import Answers, Played, play
from fcc_workers.engine import ticks
from fcc_workers.settings import settings

GATHER_SECONDS = 0.05  # Between rounds, so that each has a batch to write.
BACKLOG_SECONDS = 5  # The longest that one task works off a backlog.


def probe(gateway: Gateway) -> dict[str, int]:
    """Stays for up to half a tick, as a test takes several rounds and a slot may be as short as a tick."""
    began, stay = time.monotonic(), min(settings().tick_seconds, 1) / 2
    counts = Counter(calls=0, results=0, finished=0)
    pending: set[Future[Answers]] = set()
    answers: Answers = []
    calling = True
    try:
        while True:
            played = _play(gateway, answers, calling=calling)
            counts.update(calls=len(played.calls), results=played.results, finished=played.finished)
            for group in calls.grouped(played.calls):
                pending.add(_threads(os.getpid(), group[0].in_session).submit(calls.make, gateway, group))
            left = began + (BACKLOG_SECONDS if played.backlog else stay) - time.monotonic()
            if not calling or (not pending and played.idle_seconds > left):
                return dict(counts)
            if not pending and not played.backlog:
                time.sleep(max(played.idle_seconds, GATHER_SECONDS))
            done, pending = wait(pending, timeout=GATHER_SECONDS)
            answers, calling = _answers(done), left > 0
    finally:
        if pending:
            Thread(target=_hand_in, args=(gateway, pending), name="prober", daemon=True).start()


def _hand_in(gateway: Gateway, pending: set[Future[Answers]]) -> None:
    while pending:
        done, pending = wait(pending, timeout=GATHER_SECONDS)
        if done:
            _play(gateway, _answers(done), calling=False)


def _answers(done: set[Future[Answers]]) -> Answers:
    return [pair for future in done for pair in future.result()]


def _play(gateway: Gateway, answers: Answers, *, calling: bool) -> Played:
    with db.transaction() as tx:
        store.lock(tx)
        now = db.now(tx)
        ticks.mark(tx, "probe", now)
        return play(tx, now, gateway, answers, calling=calling)


@cache
def _threads(pid: int, in_session: bool) -> ThreadPoolExecutor:
    """Per process, as threads do not survive a fork. Collecting has its own, and holds up no session."""
    return ThreadPoolExecutor(settings().acs_sessions, "prober")

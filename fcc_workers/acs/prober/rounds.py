"""One round, in one transaction: hear the answers, give each due device its turn, store what follows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import inf

from sqlalchemy import Connection

from fcc_workers.acs.prober import store
from fcc_workers.acs.prober.answers import Answer
from fcc_workers.acs.prober.gateway import Gateway
from fcc_workers.acs.prober.plan import seconds
from fcc_workers.acs.prober.state import Call, Round
from fcc_workers.acs.prober.turn import take_turn
from fcc_workers.engine.ingest import ingest
from fcc_workers.settings import settings

Answers = Sequence[tuple[Call, Answer]]


@dataclass(frozen=True)
class Played:
    calls: list[Call]  # To be made after the commit.
    results: int
    finished: int
    backlog: bool
    idle_seconds: float  # Until the next device is due.


def play(
    tx: Connection, now: datetime, gateway: Gateway, answers: Answers, *, calling: bool = True
) -> Played:
    """The caller holds `store.lock`, and read the clock after taking it."""
    limits, heard = settings(), defaultdict(list)
    for call, answer in answers:
        heard[call.diagnostic.device].append((call, answer))
    due = store.due(tx, now, limits.batch_size) if calling else []
    sessions, tests = store.in_use(tx, now)
    # Those that answered are over, though their rows do not say so yet.
    sessions -= sum(call.in_session and call.leased_until > now for call, _ in answers)
    round = Round(
        now=now,
        leased_until=now + seconds(gateway.call_seconds),
        calling=calling,
        sessions_free=inf if gateway.simulated else limits.acs_sessions - sessions,
        tests_per_server=inf if gateway.simulated else limits.speed_tests_per_target,
        tests_running=tests,
    )
    if ids := dict.fromkeys([*heard, *due]):
        devices, snapshot = store.load(tx, ids)
        for id in ids:
            take_turn(round, devices[id], heard[id])
        store.save(tx, devices.values(), snapshot)
    finished = store.finish_activations(tx, now, limits.batch_size)
    if reports := [*round.reports, *finished]:
        ingest(tx, reports, "prober", simulated=gateway.simulated)
    due_at = store.next_due_at(tx)
    backlog = limits.batch_size in (len(due), len(finished))
    idle_seconds = 0 if backlog else (due_at - now).total_seconds() if due_at else inf
    return Played(round.calls, len(round.reports), len(finished), backlog, idle_seconds)

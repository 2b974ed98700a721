"""The run: bursts of overlapping faults, a recovery without help after each, then a drain."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from random import Random

import redis

from tests.faults import records, workload
from tests.faults.faults import every_kind
from tests.faults.sender import Sender
from tests.faults.system import running

MOST_MISSES = 40  # Of one kind of fault, before the run gives up on its ever striking.
# The rare long ones outlast Redis's timeouts, PostgreSQL's for an idle transaction, and a message's.
HOLDS = {0.5: 30, 1: 30, 2: 20, 4: 15, 7: 3.5, 35: 1.5}

# Each is work that only one kind of worker does.
NOT_AT_WORK = """
    SELECT 'no ' || tick || ' tick' FROM unnest('{schedule,reactivation,watchdog,outbox}'::text[]) tick
        WHERE NOT EXISTS (SELECT FROM ticks WHERE name = tick AND committed_at > %(since)s)
    UNION SELECT 'no request answered' WHERE NOT EXISTS (SELECT FROM requests WHERE created_at > %(since)s)
    UNION SELECT 'no result stored' WHERE NOT EXISTS (SELECT FROM results WHERE started_at > %(since)s)
    UNION SELECT 'no command accepted'
        WHERE NOT EXISTS (SELECT FROM commands WHERE done_at > %(since)s AND outcome = 'accepted')"""
LEFT_OVER = """
    SELECT 'commands are waiting' FROM commands WHERE done_at IS NULL AND created_at < %(since)s
    UNION SELECT 'campaigns are due' FROM campaigns WHERE state <> 'PAUSED' AND scheduled_at < %(since)s
    UNION SELECT 'activations are still ' || state FROM activations
        WHERE finished_at IS NULL AND least(ends_at, stopped_at) < %(since)s
    UNION SELECT 'the prober has activations to end' FROM probed_activations WHERE due_at < %(since)s
    UNION SELECT 'failures are stored' FROM failures WHERE failed_at < %(since)s"""


class Stuck(Exception):
    """The system did not get there by itself."""


@dataclass(frozen=True)
class Plan:
    seed: int
    faults: int  # At least this many must strike, and each kind at least once.
    acs: str = "webhook"
    without: str | None = None  # A mutation.
    only: tuple[str, ...] = ()  # The names of kinds of fault, if not all are wanted.
    longest: float = max(HOLDS)
    stuck_seconds: float = 90


@dataclass
class Log:
    struck: Counter = field(default_factory=Counter)
    missed: Counter = field(default_factory=Counter)  # Those that found nothing to strike.
    recoveries: list = field(default_factory=list)  # In seconds, from the end of each burst.
    stuck: list = field(default_factory=list)


def run(folder, plan):
    """Returns the records, for the checks."""
    log, senders, over = Log(), [], threading.Event()
    with running(folder, plan.acs, plan.without) as system, ExitStack() as stack:
        until = partial(_await, system, plan.stuck_seconds)

        def send(volleys):
            senders.append(Sender(system.valkey.url, volleys))
            stack.callback(setattr, senders[-1], "abandoned", True)

        def unanswered():
            return ["requests are unanswered"] if any(sender.is_alive() for sender in senders) else []

        try:
            send(workload.opening())
            until("start", unanswered)
            for prefix in "ab":
                send(workload.stream(Random(f"{plan.seed}{prefix}"), prefix, over))
            until("start", _query(system, NOT_AT_WORK))
            for burst in _bursts(plan, every_kind(system), log):
                _strike(burst, log)
                # Otherwise a later kill would revive a worker that had silently stopped working.
                log.recoveries.append(until("recover", _query(system, NOT_AT_WORK)))
            over.set()
            # First with the campaigns left as they are, because a stop would clear away much that is stuck.
            until("drain", unanswered, _query(system, LEFT_OVER))
            send(workload.closing())
            until("drain", unanswered)
            until("drain", _query(system, LEFT_OVER), lambda: _in_transit(system))
        except Stuck as stuck:
            log.stuck.append(str(stuck))
        return records.gather(system, senders, log)


def _bursts(plan, kinds, log):
    """Dealt from shuffled decks, so that every kind comes as often as any other."""
    random, named, deck = Random(plan.seed), {kind.name: kind for kind in kinds}, []
    kinds = [named[name] for name in plan.only or named]
    while True:
        unstruck = [kind for kind in kinds if not log.struck[kind.name]]
        if hopeless := [kind.name for kind in unstruck if log.missed[kind.name] >= MOST_MISSES]:
            raise Stuck(f"found nothing to strike: {', '.join(hopeless)}")
        if log.struck.total() >= plan.faults:
            deck = unstruck
        elif not deck:
            deck = random.sample(kinds, len(kinds))
        if not deck:
            return
        size = random.randint(4, 8)
        yield [(kind, *_timing(random, plan.longest)) for kind in deck[:size]]
        deck = deck[size:]


def _timing(random, longest):
    [seconds] = random.choices(list(HOLDS), HOLDS.values())
    return random.uniform(0, 1.5), min(seconds, longest), random.choice(["before", "after"])


def _strike(burst, log):
    turns = {fault.target: threading.Lock() for fault, *_ in burst}

    def strike(fault, delay, seconds, instant):
        time.sleep(delay)
        with turns[fault.target]:
            return fault.strike(seconds, instant)

    with ThreadPoolExecutor(len(burst)) as threads:
        outcomes = {fault.name: threads.submit(strike, fault, *timing) for fault, *timing in burst}
    struck = [name for name, outcome in outcomes.items() if outcome.result()]
    log.struck.update(struck)
    log.missed.update(outcomes.keys() - struck)
    print(f"{datetime.now(UTC):%T} {log.struck.total():4}  {'; '.join(struck)}")


def _query(system, statement):
    since = datetime.now(UTC)
    return lambda: [row[0] for row in system.sql(statement, since=since)]


def _in_transit(system):
    with redis.Redis.from_url(system.valkey.url) as client:
        queued = [f"{queue.decode()} is not empty" for queue in client.scan_iter("fcc.*", _type="list")]
    return queued + (["the ACS has more to report"] if system.acs and not system.acs.idle else [])


def _await(system, seconds, goal, *obstacles):
    """Returns the seconds that it took until none was left."""
    began = time.monotonic()
    while True:
        if dead := [name for name, child in system.children.items() if not child.running]:
            raise Stuck(f"{', '.join(dead)} exited unasked")
        if not (left := [obstacle for find in obstacles for obstacle in find()]):
            return time.monotonic() - began
        if time.monotonic() > began + seconds:
            raise Stuck(f"did not {goal} in {seconds} s: {', '.join(left)}")
        time.sleep(0.25)

"""The run: bursts of overlapping faults, a recovery without help after each, then a drain."""

import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count, islice
from random import Random

import redis

from tests.faults import records, workload
from tests.faults.faults import every_kind
from tests.faults.sender import Sender
from tests.faults.system import running

STUCK_SECONDS = 90
# The rare long ones outlast Redis's timeouts, PostgreSQL's for an idle transaction, and a message's.
HOLDS = {0.5: 30, 1: 30, 2: 20, 4: 15, 7: 3.5, 35: 1.5}

# Each is work that only one kind of worker does.
NOT_AT_WORK = """
    SELECT 'no ' || name || ' tick' FROM ticks WHERE committed_at < %(since)s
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


@dataclass
class Log:
    struck: Counter = field(default_factory=Counter)
    recoveries: list = field(default_factory=list)  # In seconds, from the end of each burst.
    stuck: list = field(default_factory=list)


def run(folder, seed, faults, driver="webhook", without=None, longest=max(HOLDS), say=print):
    """Returns the records, for the checks."""
    log, senders, over = Log(), [], threading.Event()
    with running(folder, driver, without) as system, ExitStack() as stack:

        def send(volleys):
            senders.append(Sender(system.valkey.url, volleys))
            stack.callback(setattr, senders[-1], "abandoned", True)

        def unanswered():
            return ["requests are unanswered"] if any(sender.is_alive() for sender in senders) else []

        try:
            send(workload.opening())
            _await(system, "start", unanswered)
            for prefix in "ab":
                send(workload.stream(Random(f"{seed}{prefix}"), prefix, over))
            _await(system, "start", _query(system, NOT_AT_WORK))
            _strike(system, _bursts(Random(seed), every_kind(system), longest), faults, log, say)
            over.set()
            # First with the campaigns left as they are, because a stop would clear away much that is stuck.
            _await(system, "drain", unanswered, _query(system, LEFT_OVER))
            send(workload.closing())
            _await(system, "drain", unanswered)
            _await(system, "drain", _query(system, LEFT_OVER), lambda: _in_transit(system))
        except Stuck as stuck:
            log.stuck.append(str(stuck))
        return records.gather(system, senders, log)


def _bursts(random, kinds, longest):
    """Dealt from shuffled decks, so that every kind comes as often as any other."""
    deck = (kind for _ in count() for kind in random.sample(kinds, len(kinds)))
    while True:
        yield [
            (
                fault,
                random.uniform(0, 1.5),
                min(random.choices(list(HOLDS), HOLDS.values())[0], longest),
                random.choice(["before", "after"]),
            )
            for fault in islice(deck, random.randint(3, 7))
        ]


def _strike(system, bursts, faults, log, say):
    turns = defaultdict(threading.Lock)

    def strike(fault, delay, seconds, instant):
        time.sleep(delay)
        with turns[fault.target]:
            return fault.name if fault.strike(seconds, instant) else None

    while log.struck.total() < faults:
        burst = next(bursts)
        with ThreadPoolExecutor(len(burst)) as threads:
            struck = list(filter(None, threads.map(strike, *zip(*burst, strict=True))))
        log.struck.update(struck)
        say(f"{datetime.now(UTC):%T} {log.struck.total():4}  {'; '.join(struck)}")
        # Otherwise a later kill would revive a worker that had silently stopped working.
        log.recoveries.append(_await(system, "recover", _query(system, NOT_AT_WORK)))


def _query(system, statement):
    since = datetime.now(UTC)
    return lambda: [row[0] for row in system.sql(statement, since=since)]


def _in_transit(system):
    with redis.Redis.from_url(system.valkey.url) as client:
        queued = [f"{queue.decode()} is not empty" for queue in client.scan_iter("fcc.*", _type="list")]
    return queued + (["the ACS has more to report"] if system.acs and not system.acs.idle else [])


def _await(system, goal, *obstacles):
    """Returns the seconds that it took until none was left."""
    began = time.monotonic()
    while True:
        if dead := [name for name, child in system.children.items() if not child.running]:
            raise Stuck(f"{', '.join(dead)} exited unasked")
        if not (left := [obstacle for find in obstacles for obstacle in find()]):
            return time.monotonic() - began
        if time.monotonic() > began + STUCK_SECONDS:
            raise Stuck(f"did not {goal} in {STUCK_SECONDS} s: {', '.join(left)}")
        time.sleep(0.25)

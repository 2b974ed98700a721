"""The run: bursts of overlapping faults, a recovery without help after each, then a drain."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from random import Random

import redis

from tests.faults import boxes, hosts, neighbours, records, schedule, workload
from tests.faults.faults import every_kind
from tests.faults.filer import Filer
from tests.faults.system import prepared
from tests.faults.upgrade import old_release

MOST_MISSES = 40  # Of one kind of fault, before the run gives up on its ever striking.
ALONE_EVERY = 8  # After this many bursts, each of two hosts has to do all the work by itself.

# Each is work that only one kind of worker does.
NOT_AT_WORK = """
    SELECT 'no ' || tick || ' tick' FROM unnest('{schedule,reactivation,watchdog,outbox}'::text[]) tick
        WHERE NOT EXISTS (SELECT FROM ticks WHERE name = tick AND committed_at > %(since)s)
    UNION SELECT 'no request answered' WHERE NOT EXISTS (SELECT FROM requests WHERE created_at > %(since)s)
    UNION SELECT 'no result stored' WHERE NOT EXISTS (SELECT FROM results WHERE started_at > %(since)s)
    UNION SELECT 'no command accepted'
        WHERE NOT EXISTS (SELECT FROM commands WHERE done_at > %(since)s AND outcome = 'accepted')"""
NOT_MEASURING = """
    SELECT name || ' is not measuring' FROM campaigns c WHERE starts_with(name, 'evening') AND NOT EXISTS (
        SELECT FROM results r JOIN activations a ON a.id = r.activation_id
        WHERE r.campaign_id = c.id AND r.started_at > %(since)s AND status = 'ok' AND a.state = 'RUNNING')"""
NO_WINDOW_ENDED = """
    SELECT 'no activation completed' WHERE NOT EXISTS (SELECT FROM activations WHERE state = 'COMPLETED')"""
LEFT_OVER = """
    SELECT 'commands are waiting' FROM commands WHERE done_at IS NULL AND created_at < %(since)s
    UNION SELECT 'campaigns are due' FROM campaigns WHERE state <> 'PAUSED' AND scheduled_at < %(since)s
    UNION SELECT 'activations are still ' || state FROM activations
        WHERE finished_at IS NULL AND least(ends_at, stopped_at) < %(since)s
    UNION SELECT 'the prober has activations to end' FROM probed_activations WHERE due_at < %(since)s
    UNION SELECT 'reports are deferred' FROM deferred_reports WHERE created_at < %(since)s
    UNION SELECT 'failures are stored' FROM failures WHERE failed_at < %(since)s"""
UNSENT_EVENTS = "SELECT 'events are waiting' FROM events LIMIT 1"


class Stuck(Exception):
    """The system did not get there by itself."""


@dataclass(frozen=True)
class Plan:
    seed: int
    faults: int  # At least this many must strike, and each kind at least once.
    acs: str = "webhook"
    without: str | None = None  # A mutation.
    only: tuple[str, ...] = ()  # The names of kinds of fault, if not all are wanted. No clock steps then.
    longest: float = schedule.LONG_HOLD
    stuck_seconds: float = 90
    upgrade_from: Path | None = None  # A checkout of an older release, which runs first.
    hosts: bool = False  # Whether to spread over several. See `hosts.leave_the_machines_network`.
    burst: int = schedule.BURST


@dataclass
class Log:
    struck: Counter = field(default_factory=Counter)
    missed: Counter = field(default_factory=Counter)  # Those that found nothing to strike.
    recoveries: list = field(default_factory=list)  # In seconds, from the end of each burst.
    resumptions: list = field(default_factory=list)  # Likewise, until every evening campaign had a result.
    bursts_ended: list = field(default_factory=list)
    stuck: list = field(default_factory=list)
    beside_frozen: neighbours.Witnessed | None = None  # Only with the prober.


def run(folder, plan):
    """Carry out the plan, and return the records for the checks."""
    log, over = Log(), threading.Event()
    with prepared(folder, plan.acs, plan.without, not plan.only, plan.hosts) as system:
        filer = Filer(system, over)
        send, until = system.send, partial(_await, system, plan.stuck_seconds)

        def unanswered(_):
            return ["requests are unanswered"] if any(sender.is_alive() for sender in system.senders) else []

        def recover():
            """Otherwise a later kill would revive a worker that had silently stopped working."""
            log.bursts_ended.append(datetime.now(UTC))
            measuring = _query(NOT_MEASURING)
            log.recoveries.append(until("recover", _query(NOT_AT_WORK)))
            log.resumptions.append(log.recoveries[-1] + until("resume measuring", measuring))
            print(f"{'':15}at work in {log.recoveries[-1]:.1f} s, measuring in {log.resumptions[-1]:.1f} s")

        def carry_on_alone():
            """Otherwise the workers of one host would hide those of the other that had stopped working."""
            for name in "ab" if plan.hosts else "":
                with system.hosts[name].losing(100):
                    took = until(f"carry on without host {name}", _query(NOT_AT_WORK), _query(NOT_MEASURING))
                print(f"{'':15}at work without host {name} in {took:.1f} s")

        try:
            with old_release(system, plan.upgrade_from) if plan.upgrade_from else _ours(system):
                send(workload.opening())
                until("start", unanswered)
                for prefix in "ab":
                    send(workload.stream(Random(f"{plan.seed}{prefix}"), prefix, over))
                until("start", _query(NOT_AT_WORK), _query(NOT_MEASURING))
                filer.import_results()
                until("file a quarter", lambda _: filer.file())
                if plan.upgrade_from:
                    until("end a window", _query(NO_WINDOW_ENDED))
            if plan.upgrade_from:
                print(f"{datetime.now(UTC):%T}       upgraded")
                recover()
            system.send_over_http(workload.stream(Random(f"{plan.seed}c"), "c", over))
            if plan.hosts:
                system.send_over_http(
                    workload.stream(Random(f"{plan.seed}d"), "d", over), hosts.SPARE_HTTP_PORT
                )
            filer.start()
            with boxes.measuring(system) if plan.acs == "simulated" else nullcontext():
                named = {kind.name: kind for kind in every_kind(system, plan.seed)}
                for burst in schedule.bursts(plan, [named[name] for name in plan.only or named], log.struck):
                    _strike(burst, log)
                    recover()
                    if len(log.bursts_ended) % ALONE_EVERY == 0:
                        carry_on_alone()
                carry_on_alone()
                until("resume measuring on the boxes", _query(boxes.NOT_MEASURING))
            over.set()
            filer.join()
            # First with the campaigns left as they are, because a stop would clear away much that is stuck.
            until("drain", unanswered, _query(LEFT_OVER))
            if plan.acs == "simulated":
                is_over = partial(until, "get past the frozen ACSs", _query(neighbours.NOT_OVER))
                log.beside_frozen = neighbours.strike(system, is_over)
            send(workload.closing())
            until("drain", unanswered)
            until("drain", _query(LEFT_OVER), lambda _: _in_transit(system), _query(UNSENT_EVENTS))
        except Stuck as stuck:
            print(f"Stuck: {stuck}")
            log.stuck.append(str(stuck))
            over.set()
            if filer.is_alive():
                filer.join()
        return records.collect(system, log, filer.collect())


def _ours(system):
    system.start()
    return nullcontext()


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
    if hopeless := [name for name in outcomes if not log.struck[name] and log.missed[name] >= MOST_MISSES]:
        raise Stuck(f"found nothing to strike: {', '.join(hopeless)}")


def _query(statement):
    since = {"since": datetime.now(UTC)}
    return lambda connection: [row[0] for row in connection.execute(statement, since)]


def _in_transit(system):
    with redis.Redis.from_url(system.valkey.url) as client:
        queued = [f"{queue.decode()} is not empty" for queue in client.scan_iter("fcc.*", _type="list")]
    return queued + (["the ACS has more to report"] if system.acs and not system.acs.idle else [])


def _await(system, seconds, goal, *obstacles):
    """Wait until no function in `obstacles` finds anything, and return how many seconds that took."""
    began = time.monotonic()
    with system.connect() as connection:
        while True:
            if dead := [
                name for name, child in (system.children | system.spares).items() if not child.running
            ]:
                raise Stuck(f"{', '.join(dead)} exited unasked")
            if not (left := [obstacle for find in obstacles for obstacle in find(connection)]):
                return time.monotonic() - began
            if time.monotonic() > began + seconds:
                raise Stuck(f"did not {goal} in {seconds} s: {', '.join(left)}")
            time.sleep(0.2)

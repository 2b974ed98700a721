"""Every kind of fault. Each does its harm for some seconds, undoes it, and says whether it struck.

A worker is idle most of the time, so faults are aimed at the two instants around one of its commits.
"""

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from random import Random

import psutil
import psycopg
import redis

from fcc_workers.local.process import start_all
from fcc_workers.local.servers import write_private
from tests.faults import boxes, web, workload
from tests.faults.acs import COMMAND_TROUBLES, EARLY_FAILURES, REPORT_TROUBLES
from tests.support import envelopes
from tests.support.cluster import crash

RESTART_SECONDS = 120  # How long other faults may hold up a request.
PATIENCE = 2  # How long a fault waits for a commit, before it strikes anyway.
LONG_PATIENCE = 6  # For one that misses without traffic. Most outages of its burst are over by then.


@dataclass(frozen=True)
class Fault:
    name: str
    target: str  # Faults with one target take turns.
    strike: Callable[[float, str], bool]  # Given the seconds, and "before" or "after" a commit.
    traits: frozenset[str]  # What the schedule must know of it. See TRAITS.


def every_kind(system, seed):
    kinds = [
        ("PostgreSQL crashed", "postgres", crash_postgres),
        ("PostgreSQL's connections cut", "postgres", cut_postgres),
        ("PostgreSQL's disk full", "postgres", fill_postgres_disk),
        ("PostgreSQL failed over", "postgres", fail_over),
        ("a campaign's row held", "row", hold_row),
        ("malformed messages", "redis", partial(send_malformed, Random(seed))),
        ("the hosts' clocks an hour back", "clocks", partial(step_clocks, "-1h")),
        ("the hosts' clocks an hour ahead", "clocks", partial(step_clocks, "+1h")),
        ("Redis killed and restarted empty", "redis", empty_redis),
        ("Redis frozen", "redis", freeze_redis),
        ("Redis's connections cut", "redis", cut_redis),
        ("serve's disk full", "serve", web.fill_disk),
        ("exports abandoned", "serve", web.abandon_exports),
        ("a second beat", "second beat", second_beat),
        ("the events' receiver failing", "receiver", fail_events),
        ("background killed while posting events", "background", kill_poster),
    ]
    for name in system.children:
        kinds += [
            (f"{name} killed", name, partial(kill, name)),
            (f"{name} frozen", name, partial(freeze, name)),
        ]
    kinds += [(f"{name}: pool killed", name, partial(kill_pool, name)) for name in system.workers]
    for name in system.proxies:
        if not (system.acs and name == "probes"):  # Beside a webhook ACS it has nothing to commit.
            kinds += [(f"{name}: commit not acknowledged", name, partial(lose_acknowledgement, name))]
        kinds += [(f"{name}: connections silent", name, partial(silence, name))]
    for name in system.boxes:
        kinds += [
            (f"{name} killed", name, partial(kill_box, name)),
            (f"{name} frozen", name, partial(freeze_box, name)),
        ]
    for name in system.hosts:
        kinds += [
            (f"host {name} cut off", f"host {name}", partial(lose_packets, name, 100, None)),
            (f"host {name} losing packets", f"host {name}", partial(lose_packets, name, 20, None)),
        ]
    if system.hosts:
        kinds += [("host redis lost its power", "redis", cut_power_of_redis)]
        for name, peer in [("a", "redis"), ("b", "redis"), ("b", "postgres")]:
            kinds += [
                (f"host {name} cut from {peer}", f"host {name}", partial(lose_packets, name, 100, peer))
            ]
    if system.acs:
        kinds += [("ACS down", "ACS", acs_down)]
        kinds += [(f"ACS {how}", "ACS", partial(trouble, how)) for how in COMMAND_TROUBLES]
        kinds += [(f"reports {how}", how, partial(trouble, how)) for how in REPORT_TROUBLES]
        for fate, campaign in zip(EARLY_FAILURES, workload.EVENINGS, strict=True):
            kinds += [(f"ACS made to {fate} an ACTIVATE", fate, partial(fail_early, fate, campaign["name"]))]
    return [Fault(name, target, partial(strike, system), _traits(strike)) for name, target, strike in kinds]


def kill(name, system, seconds, instant):
    with _at_commit(system, name, instant) as link:
        system.children[name].kill()
        if link:
            link.cut()
    time.sleep(seconds)
    start_all([system.children[name]])
    return True


def kill_pool(name, system, seconds, instant):
    """As when memory runs out: the worker itself lives on, and must replace its processes."""
    with _at_commit(system, name, instant) as link:
        pool = psutil.Process(system.children[name].pid).children()
        _kill_all(pool)
        if link:
            link.cut()
    return bool(pool)


def freeze(name, system, seconds, instant):
    with _at_commit(system, name, instant), _frozen(system.children[name]):
        time.sleep(seconds)
    return True


def kill_box(name, system, seconds, instant):
    """Kill it in a speed test, if one begins in time. Its successor calls while that order is still open."""
    box, until = system.boxes[name], time.monotonic() + boxes.SLOT_SECONDS["download"]
    tests = box.output().count("load")
    while box.output().count("load") == tests and time.monotonic() < until:
        time.sleep(0.05)
    box.kill()
    start_all([box])
    return True


def freeze_box(name, system, seconds, instant):
    with _frozen(system.boxes[name]):
        time.sleep(seconds)
    return True


def lose_acknowledgement(name, system, seconds, instant):
    with system.proxies[name].holding("after", LONG_PATIENCE) as link:
        if link:
            link.cut()
    return bool(link)


def silence(name, system, seconds, instant):
    with _at_commit(system, name, instant):
        return system.proxies[name].silence() > 0


def lose_packets(name, percent, peer, system, seconds, instant):
    with system.hosts[name].losing(percent, peer) as count_lost:
        time.sleep(seconds + 1)
        return count_lost() > 0


def cut_power_of_redis(system, seconds, instant):
    """It comes back knowing none of its connections, and has told no client that they ended."""
    host = system.hosts["redis"]
    with host.losing(100):
        system.valkey.process.kill()
        while host.run("ss -Htn state fin-wait-1"):
            time.sleep(0.2)
    system.valkey.start()
    return True


def step_clocks(offset, system, seconds, instant):
    """Step every child's clock, and later back again. libfaketime takes up to a second to notice."""
    write_private(system.clock, offset)
    time.sleep(seconds + 1)
    write_private(system.clock, "+0")
    return True


def second_beat(system, seconds, instant):
    start_all([system.second_beat])
    time.sleep(seconds)
    system.second_beat.kill()
    return True


def crash_postgres(system, seconds, instant):
    crash(system.postgres.primary)
    time.sleep(seconds)
    system.postgres.primary.start()
    return True


def fill_postgres_disk(system, seconds, instant):
    """Let none of its processes write to a file. It stops at its next commit, and is started with room."""
    postmaster = psutil.Process(system.postgres.primary.process.pid)
    owner = {"user": postmaster.uids().real, "group": postmaster.gids().real}  # Who may lower its limits.
    limited = [
        subprocess.run(["prlimit", f"--pid={process.pid}", "--fsize=0"], capture_output=True, **owner)
        for process in [postmaster, *postmaster.children()]
    ]
    time.sleep(seconds)
    with suppress(psutil.NoSuchProcess):
        crash(system.postgres.primary)
    system.postgres.primary.start()
    return limited[0].returncode == 0


def fail_over(system, seconds, instant):
    system.postgres.fail_over()
    time.sleep(seconds)
    system.postgres.rebuild_standby()
    return True


def hold_row(system, seconds, instant):
    """Lock a steady and a steered campaign as another client might, for longer than a report waits."""
    try:
        with psycopg.connect(system.postgres.primary.url) as other:
            other.execute("SELECT FROM campaigns WHERE name IN ('steady-1', 'steered-1') FOR UPDATE")
            time.sleep(seconds + 3)
    except psycopg.Error:  # Another fault has taken the server away.
        return False
    return True


def cut_postgres(system, seconds, instant):
    return sum(proxy.cut() for proxy in system.proxies.values()) > 0


def empty_redis(system, seconds, instant):
    system.valkey.process.kill()
    shutil.rmtree(system.valkey.data)
    system.valkey.data.mkdir()
    time.sleep(seconds)
    system.valkey.start()
    return True


def freeze_redis(system, seconds, instant):
    with _frozen(system.valkey.process):
        time.sleep(seconds)
    return True


def cut_redis(system, seconds, instant):
    with redis.Redis.from_url(system.valkey.url) as client:
        return sum(client.client_kill_filter(_type=kind, skipme=True) for kind in ("normal", "pubsub")) > 0


def send_malformed(random, system, seconds, instant):
    with redis.Redis.from_url(system.valkey.url) as client:
        for queue in (f"fcc.{worker}" for worker in system.workers):
            client.lpush(queue, *(envelopes.malformed(random, queue) for _ in range(10)))
    return True


def fail_early(fate, campaign, system, seconds, instant):
    """Start a campaign afresh in its window, and have the ACS spoil that first activation."""
    system.acs.next_fate[campaign] = fate
    system.send(workload.restart(campaign)).join(RESTART_SECONDS)
    return True


def acs_down(system, seconds, instant):
    system.acs.stop()
    time.sleep(seconds)
    system.acs.start()
    return True


def trouble(how, system, seconds, instant):
    harmed = system.acs.troubles[how] = threading.Event()
    harmed.wait(LONG_PATIENCE)
    time.sleep(seconds)
    del system.acs.troubles[how]
    return harmed.is_set()


def fail_events(system, seconds, instant):
    with _refusing_events(system) as posted:
        time.sleep(seconds)
    return posted


def kill_poster(system, seconds, instant):
    """Kill the worker that is posting some events, before the receiver has taken them."""
    with _refusing_events(system, hold=True) as posted:
        if posted:
            system.children["background"].kill()
    if posted:
        time.sleep(seconds)
        start_all([system.children["background"]])
    return posted


TRAITS = {
    "aimed": (kill, kill_pool, freeze, lose_acknowledgement, silence),  # It needs workers that commit.
    "kill": (kill, kill_pool, kill_poster),  # It replaces processes.
    "rejoin": (fail_early,),  # Measuring resumes after the rejoin's wait of 10 s.
    "slow": (silence, cut_power_of_redis),  # A worker waits 35 s for a commit, and 51 s for a message.
    # These take no account of their seconds.
    "brief": (
        kill_box,
        kill_pool,
        lose_acknowledgement,
        silence,
        cut_postgres,
        cut_redis,
        send_malformed,
        fail_early,
    ),
}


def _traits(strike):
    return frozenset(trait for trait, strikes in TRAITS.items() if getattr(strike, "func", strike) in strikes)


@contextmanager
def _refusing_events(system, hold=False):
    """Give whether a post came in time. With `hold`, it gets its refusal only when the block ends."""
    posted, over = threading.Event(), threading.Event()

    def trouble():
        posted.set()
        if hold:
            over.wait()

    system.receiver.troubles.add(trouble)
    try:
        yield posted.wait(LONG_PATIENCE)
    finally:
        system.receiver.troubles.remove(trouble)
        over.set()


def _at_commit(system, name, instant):
    return system.proxies[name].holding(instant, PATIENCE) if name in system.proxies else nullcontext()


def _kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def _frozen(process):
    os.killpg(process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.killpg(process.pid, signal.SIGCONT)

"""Every kind of fault. Each does its harm for some seconds, undoes it, and says whether it struck.

A worker is idle most of the time, so faults are aimed at the two instants around one of its commits.
"""

import os
import shutil
import signal
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial

import psutil
import redis

from fcc_workers.local.process import start_all
from tests.faults.acs import COMMAND_TROUBLES, REPORT_TROUBLES

PATIENCE = 2  # How long a fault waits for something to strike.


@dataclass(frozen=True)
class Fault:
    name: str
    target: str  # Faults with one target take turns.
    strike: Callable[[float, str], bool]  # Given the seconds, and "before" or "after" a commit.


def every_kind(system):
    kinds = [
        ("PostgreSQL crashed", "postgres", crash_postgres),
        ("PostgreSQL's connections cut", "postgres", cut_postgres),
        ("Redis killed and restarted empty", "redis", empty_redis),
        ("Redis frozen", "redis", freeze_redis),
        ("Redis's connections cut", "redis", cut_redis),
        ("a second beat", "second beat", second_beat),
    ]
    for name in system.children:
        kinds += [
            (f"{name} killed", name, partial(kill, name)),
            (f"{name} frozen", name, partial(freeze, name)),
        ]
    for name in system.proxies:
        kinds += [
            (f"{name}: pool killed", name, partial(kill_pool, name)),
            (f"{name}: commit not acknowledged", name, partial(lose_acknowledgement, name)),
        ]
    if system.acs:
        kinds += [("ACS down", "ACS", acs_down)]
        kinds += [(f"ACS {how}", "ACS", partial(trouble, how)) for how in COMMAND_TROUBLES]
        kinds += [(f"reports {how}", how, partial(trouble, how)) for how in REPORT_TROUBLES]
    return [Fault(name, target, partial(strike, system)) for name, target, strike in kinds]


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


def lose_acknowledgement(name, system, seconds, instant):
    with _at_commit(system, name, "after") as link:
        if link:
            link.cut()
    return bool(link)


def second_beat(system, seconds, instant):
    start_all([system.second_beat])
    time.sleep(seconds)
    system.second_beat.kill()
    return True


def crash_postgres(system, seconds, instant):
    server = psutil.Process(system.postgres.process.pid)
    server.suspend()  # Or it would start more backends, which have sessions of their own.
    _kill_all(server.children())
    system.postgres.process.kill()
    time.sleep(seconds)
    system.postgres.start()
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


def acs_down(system, seconds, instant):
    system.acs.stop()
    time.sleep(seconds)
    system.acs.start()
    return True


def trouble(how, system, seconds, instant):
    harmed = system.acs.troubles[how] = threading.Event()
    harmed.wait(PATIENCE)
    time.sleep(seconds)
    del system.acs.troubles[how]
    return harmed.is_set()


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

"""Measures wall time, and the CPU time of a process together with that of PostgreSQL's sessions."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple, Self

import psutil
import psycopg

SESSIONS = """
    SELECT pid FROM pg_stat_activity
    WHERE backend_type IN ('client backend', 'parallel worker') AND pid <> pg_backend_pid()
"""


class Spent(NamedTuple):
    wall: float
    cpu: float

    @classmethod
    def median(cls, rounds: Iterable[Self]) -> Self:
        return cls(*map(statistics.median, zip(*rounds, strict=True)))

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f} s of CPU)"


def spend(work: Callable[[], object], pid: int | None = None) -> Spent:
    """Measure work that this process does, or the one named. Its sessions must stay open to the end."""
    process = psutil.Process(pid)
    with _connect() as observer:
        before, began = _cpu_by_pid(observer, [process]), time.perf_counter()
        work()
        wall, after = time.perf_counter() - began, _cpu_by_pid(observer, [process])
    return Spent(wall, sum(seconds - before.get(pid, 0) for pid, seconds in after.items()))


def command(*arguments: str) -> str:
    """Run `fcc`. Give its times, and the most memory that it and its children had resident together."""
    began, peak, cpu = time.perf_counter(), 0, dict[int, float]()
    process = psutil.Popen([sys.executable, "-m", "fcc_workers.cli", *arguments], stdout=sys.stderr)
    with _connect() as observer:
        others = _cpu_by_pid(observer, [])
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                cpu |= _cpu_by_pid(observer, family)
            time.sleep(0.5)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    seconds = sum(seconds for pid, seconds in cpu.items() if pid not in others)
    return f"{time.perf_counter() - began:.0f} s ({seconds:.0f} s of CPU), {peak / 1e6:.0f} MB of memory"


def _connect() -> psycopg.Connection:
    return psycopg.connect(os.environ["FCC_DATABASE_URL"], autocommit=True)


def _cpu_by_pid(observer: psycopg.Connection, processes: Iterable[psutil.Process]) -> dict[int, float]:
    sessions = observer.execute(SESSIONS)
    found = {}
    for pid in [*(each.pid for each in processes), *(pid for (pid,) in sessions)]:
        with suppress(psutil.NoSuchProcess):
            times = psutil.Process(pid).cpu_times()
            found[pid] = times.user + times.system
    return found

"""Slow down the guessing of passwords, by the guesser's address.

After a few wrong passwords from an address, each of its attempts has to wait, and those for one name are
checked one at a time. Nothing is counted against the account, and a right password is never refused, so a
stranger cannot lock its owner out. Other names do not queue behind it, as many people may share an address.
"""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakValueDictionary

from starlette.concurrency import run_in_threadpool

FREE_FAILURES = 3
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.5, 4
FORGET_SECONDS = 900
CHECKS_AT_ONCE = 2  # Argon2 takes 64 MB for each.


def wait_seconds(failures: int) -> float:
    """Give the wait before an address's next attempt, which doubles with each wrong one up to a limit."""
    if failures < FREE_FAILURES:
        return 0
    return float(min(FIRST_WAIT_SECONDS * 2 ** min(failures - FREE_FAILURES, 16), LONGEST_WAIT_SECONDS))


class _Failures(NamedTuple):
    total: int = 0
    latest_at: float = 0


class Throttle:
    def __init__(self) -> None:
        self._failures: dict[str, _Failures] = {}  # By address.
        self._queues = WeakValueDictionary[tuple[str, str], asyncio.Lock]()  # By address and user's name.
        self._checking = asyncio.Semaphore(CHECKS_AT_ONCE)

    async def attempt(self, address: str, name: str, sign_in: Callable[[], str | None]) -> str | None:
        """Wait as long as this attempt must, then run `sign_in` in a thread. None from it is a failure."""
        recent = time.monotonic() - FORGET_SECONDS
        self._failures = {key: each for key, each in self._failures.items() if each.latest_at > recent}
        async with self._queues.setdefault((address, name), asyncio.Lock()):
            await asyncio.sleep(wait_seconds(self._count(address)))
            async with self._checking:
                cookie = await run_in_threadpool(sign_in)
            if cookie is None:
                self._failures[address] = _Failures(self._count(address) + 1, time.monotonic())
        return cookie

    def _count(self, address: str) -> int:
        return self._failures.get(address, _Failures()).total

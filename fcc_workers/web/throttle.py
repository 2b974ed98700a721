"""Slow down the guessing of passwords, and keep a flood of guesses from holding up a real sign-in.

After a few wrong passwords from an address, each of its attempts has to wait, and those for one name are
checked one at a time. Nothing is counted against the account, so a stranger cannot lock its owner out.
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
CHECKS_AT_ONCE = 2  # Argon2 takes 64 MB for each password that it checks.
GIVE_UP_SECONDS = 10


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
        self._locks = WeakValueDictionary[tuple[str, str], asyncio.Lock]()  # One for each address and name.
        self._attempts: dict[asyncio.Event, str] = {}  # Each attempt's address, by the event that starts it.

    async def attempt(self, address: str, name: str, sign_in: Callable[[], str | None]) -> str | None:
        """Wait for a turn, or raise TimeoutError. Then run `sign_in` in a thread. None is a failure."""
        recent = time.monotonic() - FORGET_SECONDS
        self._failures = {key: each for key, each in self._failures.items() if each.latest_at > recent}
        lock, turn = self._locks.setdefault((address, name), asyncio.Lock()), asyncio.Event()
        async with asyncio.timeout(GIVE_UP_SECONDS) as deadline, lock:
            await asyncio.sleep(wait_seconds(self._count(address)))
            self._attempts[turn] = address
            try:
                self._give_a_turn()
                await turn.wait()
                deadline.reschedule(None)
                if (cookie := await run_in_threadpool(sign_in)) is None:
                    self._failures[address] = _Failures(self._count(address) + 1, time.monotonic())
                return cookie
            finally:
                del self._attempts[turn]
                self._give_a_turn()

    def _give_a_turn(self) -> None:
        """Prefer the address with the fewest failures, then the newest attempt, which skips a backlog."""
        waiting = [turn for turn in reversed(self._attempts) if not turn.is_set()]
        if waiting and len(self._attempts) - len(waiting) < CHECKS_AT_ONCE:
            min(waiting, key=lambda turn: self._count(self._attempts[turn])).set()

    def _count(self, address: str) -> int:
        return self._failures.get(address, _Failures()).total

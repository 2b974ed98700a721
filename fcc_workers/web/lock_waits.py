"""Wait for a lock that another database session holds, without holding up other campaigns' requests.

A request that waited inside PostgreSQL would keep one of the pool's connections and one of the server's
threads, so a few requests for one locked campaign would leave none for the rest. Instead a request gives up
its transaction as soon as it meets a lock, and tries again later.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from weakref import WeakValueDictionary

import anyio
from anyio import from_thread, to_thread

from fcc_workers import db
from fcc_workers.web.turns import idle_thread

Answer = TypeVar("Answer")
RETRY_SECONDS = 0.2
RETRIES_AT_ONCE = 4  # Each takes a connection for a moment, and the pool has 15.


class LockWaits:
    def __init__(self) -> None:
        self._queues = WeakValueDictionary[str, anyio.Lock]()  # One for each campaign that is waited for.
        self._retrying = anyio.CapacityLimiter(RETRIES_AT_ONCE)

    def run(self, action: Callable[[], Answer], campaign: str | None) -> Answer:
        """Run the action, from one of the server's threads, and repeat it for as long as it meets a lock.

        Requests for the same campaign take turns, so that a stop is not undone by an earlier activate.
        """
        attempt = db.without_waiting_for_locks()(action)
        if campaign is None or campaign not in self._queues:
            with suppress(db.Locked):
                return attempt()
        return from_thread.run(self._retry, attempt, campaign)

    async def _retry(self, attempt: Callable[[], Answer], campaign: str | None) -> Answer:
        deadline = time.monotonic() + db.LOCK_SECONDS
        with idle_thread():
            async with self._queues.setdefault(campaign, anyio.Lock()) if campaign else anyio.Lock():
                while time.monotonic() < deadline:
                    with suppress(db.Locked):
                        return await to_thread.run_sync(attempt, limiter=self._retrying)
                    await anyio.sleep(RETRY_SECONDS)
        raise db.lock_held()

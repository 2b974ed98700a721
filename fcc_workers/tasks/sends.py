"""The messages that we send ourselves. Any may be lost: beat's next tick finds the work in PostgreSQL."""

import time
from collections.abc import Sequence
from contextlib import suppress
from socket import gethostname
from typing import Any
from uuid import uuid4

from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError

from fcc_workers.celery import app
from fcc_workers.settings import settings

# This Redis key exists while a woken outbox tick is on its way, and counts the wake-ups that the tick will
# serve. The key expires after a second, in case the tick is lost.
WAKE_UPS = "fcc.outbox.waking"
JUST_WOKEN = "fcc.outbox.just-woken"  # This key expires when the next woken tick may begin.
WAIT_MS_PER_WAKE_UP, MAX_WAIT_MS = 20, 200


def enqueue(tick: str, **arguments: object) -> None:
    """Send a tick now, without waiting for beat."""
    app.send_task(
        f"fcc.tick.{tick}", kwargs=arguments, expires=settings().tick_expiry_seconds, ignore_result=True
    )


def to_bridge(lease: str, route: str, commands: Sequence[Sequence[object]], retried: bool = False) -> None:
    message = {"lease": lease, "route": route, "commands": commands, "retried": retried}
    app.send_task("fcc.bridge", kwargs=message, ignore_result=True)


def waiting_for_bridge() -> int:
    """Count the messages on `fcc.acs` that no worker has taken."""
    return int(redis_client().llen("fcc.acs"))


def wake_outbox() -> None:
    """Send an outbox tick, unless one is on its way. This only saves time, so a failure is ignored."""
    with suppress(BrokerError, RedisError):
        is_first, _ = redis_client().pipeline().set(WAKE_UPS, 0, nx=True, ex=1).incr(WAKE_UPS).execute()
        if is_first:
            enqueue("outbox", woken=True)


def debounce_outbox() -> None:
    """Wait out the pause that the last woken tick set, and set the next one's.

    The pause grows with the wake-ups that a tick serves, so that a stream of commands leaves in batches.
    WAKE_UPS is cleared before this tick claims, so a command that it misses wakes another.
    """
    remaining_ms = redis_client().pttl(JUST_WOKEN)
    time.sleep(min(max(remaining_ms, 0), MAX_WAIT_MS) / 1000)  # Capped, in case Redis's clock was set back.
    wait_ms = min(int(redis_client().get(WAKE_UPS) or 1) * WAIT_MS_PER_WAKE_UP, MAX_WAIT_MS)
    redis_client().pipeline().set(JUST_WOKEN, 1, px=wait_ms).delete(WAKE_UPS).execute()


def to_flower(name: str, front: str, arguments: str, answer: str, seconds: float) -> None:
    """Show a request that `fcc serve` answered as if it had been a task, with its front as the worker."""
    task_id = str(uuid4())
    with app.events.default_dispatcher(hostname=f"{front}@{gethostname()}") as events:
        events.send("task-received", uuid=task_id, name=f"fcc.{name}", args="()", kwargs=arguments)
        events.send("task-started", uuid=task_id)
        events.send("task-succeeded", uuid=task_id, result=answer, runtime=seconds)


def redis_client() -> Any:
    return app.backend.client  # type: ignore[attr-defined]

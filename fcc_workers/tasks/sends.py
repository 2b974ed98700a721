"""What we send ourselves. Any of it may be lost: beat's next tick finds the same work in PostgreSQL."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError

from fcc_workers.celery import app
from fcc_workers.settings import settings

WAKING, JUST_WOKEN = "fcc.outbox.waking", "fcc.outbox.just-woken"
GATHER_MS = 100


def enqueue(tick: str, **arguments: object) -> None:
    app.send_task(
        f"fcc.tick.{tick}", kwargs=arguments, expires=settings().tick_expiry_seconds, ignore_result=True
    )


def to_bridge(lease: str, commands: Sequence[Sequence[object]]) -> None:
    arguments = {"lease": lease, "commands": commands}
    app.send_task("fcc.bridge", kwargs=arguments, kwargsrepr=f"{len(commands)} commands", ignore_result=True)


def waiting_for_bridge() -> int:
    return int(_redis().llen("fcc.acs"))


def wake_outbox() -> None:
    """Unless a wake-up is on its way. It only saves time, and so its failure fails nothing."""
    with suppress(BrokerError, RedisError):
        if _redis().set(WAKING, 1, nx=True, ex=1):
            enqueue("outbox", woken=True)


def gather() -> None:
    """Keeps wake-ups apart, so that a lone command leaves at once and a stream of them in batches."""
    time.sleep(max(_redis().pttl(JUST_WOKEN), 0) / 1000)
    _redis().pipeline().set(JUST_WOKEN, 1, px=GATHER_MS).delete(WAKING).execute()


def _redis() -> Any:
    return app.backend.client  # type: ignore[attr-defined]

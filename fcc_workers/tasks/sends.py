"""What we send ourselves. Any of it may be lost: beat's next tick finds the same work in PostgreSQL."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError

from fcc_workers.celery import app
from fcc_workers.settings import settings

UNDER_WAY, WANTED = "fcc.wake-up.under-way", "fcc.wake-up.wanted"
UNDER_WAY_MS = 250  # A wake-up that is lost, or waits for a slow ACS, holds back others for no longer.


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
    """One wake-up at a time, so that commands gather under load. It only saves time, and so fails nothing."""
    with suppress(BrokerError, RedisError):
        _redis().set(WANTED, 1)
        if _redis().set(UNDER_WAY, 1, nx=True, px=UNDER_WAY_MS):
            _redis().delete(WANTED)
            enqueue("outbox")


def end_wake_up(*, again: bool = False) -> None:
    """For a wake-up's last task: the bridge, or an outbox tick that sent it nothing."""
    with suppress(RedisError):
        _redis().delete(UNDER_WAY)
        if again or _redis().exists(WANTED):
            wake_outbox()


def _redis() -> Any:
    return app.backend.client  # type: ignore[attr-defined]

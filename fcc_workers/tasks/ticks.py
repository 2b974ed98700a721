"""The ticks that beat emits. `only` names the campaigns of a failed batch that are to be tried again."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from fcc_workers import db
from fcc_workers.celery import app
from fcc_workers.engine import ticks
from fcc_workers.engine.passes import clock, deferred, outbox, reactivation, retention, schedule, watchdog
from fcc_workers.settings import settings
from fcc_workers.tasks import runner, sends, slow_deliveries
from fcc_workers.tasks.base import Tick

MAX_QUEUED_FOR_THE_BRIDGE = 3


@app.task(name="fcc.tick.schedule", base=Tick)
def schedule_tick(only: list[int] | None = None) -> dict[str, int]:
    return runner.run(schedule.PASS, only)


@app.task(name="fcc.tick.reactivation", base=Tick)
def reactivation_tick(only: list[int] | None = None) -> dict[str, int]:
    return runner.run(reactivation.PASS, only)


@app.task(name="fcc.tick.watchdog", base=Tick, bind=True)
def watchdog_tick(task: Any, /, only: list[int] | None = None) -> dict[str, int]:
    """Check deadlines as of when this tick was sent, since later reports are still queued behind it."""
    return runner.run(watchdog.PASS, only, lag=_time_in_queue(task.request.expires))


@app.task(name="fcc.tick.deferred", base=Tick)
def deferred_tick(only: list[int] | None = None) -> dict[str, int]:
    """Apply deferred reports. Beat does not emit this: the watchdog tick sends it while there are any."""
    return runner.run(deferred.PASS, only)


@app.task(name="fcc.tick.outbox", base=Tick)
def outbox_tick(only: list[int] | None = None, woken: bool = False) -> dict[str, int]:
    """Lease commands for the bridge, unless its queue is full or their ACS is still busy with earlier ones.

    A backlog then waits in PostgreSQL, where no lease runs out on it and a STOP can pass it.
    """
    if woken:
        sends.debounce_outbox()
    work = replace(outbox.PASS, claim=partial(outbox.claim, busy=slow_deliveries.busy_routes(), woken=woken))
    return runner.run(work, only, skip=sends.waiting_for_bridge() >= MAX_QUEUED_FOR_THE_BRIDGE)


@app.task(name="fcc.tick.retention", base=Tick)
def retention_tick() -> dict[str, int]:
    """Prune old work, and reset timers that a wrong clock set. It moves no campaign, so needs no runner."""
    with db.transaction() as tx:
        now = db.now(tx)
        pruned = retention.prune(tx, now, settings().batch_size)
        timers = clock.reset_future_timers(tx, now)
        ticks.mark(tx, "retention", now)
    if settings().batch_size in pruned.values():
        sends.enqueue("retention")
    return {**pruned, "future_timers": timers}


def _time_in_queue(expires: str | None) -> timedelta:
    if expires is None:
        return timedelta(0)
    sent = datetime.fromisoformat(expires) - timedelta(seconds=settings().tick_expiry_seconds)
    return max(datetime.now(UTC) - sent, timedelta(0))

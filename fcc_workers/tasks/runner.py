"""Run a pass as one tick. This owns the transaction, the taking apart of a failed batch, and every send."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from kombu.exceptions import OperationalError as BrokerError

from fcc_workers import db
from fcc_workers.celery import app
from fcc_workers.engine import failures, ticks
from fcc_workers.engine.ticks import Pass
from fcc_workers.settings import settings

log = logging.getLogger(__name__)


def run(
    work: Pass[Any], only: Sequence[int] | None = None, *, hold: bool = False, lag: timedelta = timedelta(0)
) -> dict[str, int]:
    """`hold` claims nothing. `lag` claims only what was due that long ago."""
    limit, claimed = settings().batch_size, list[int]()
    try:
        with db.transaction() as tx:
            now = db.now(tx)
            rows = {} if hold else work.claim(tx, now - lag, limit, only)
            claimed = list(rows)
            outcome = work.apply(tx, now, list(rows.values()))
            ticks.mark(tx, work.name, now)
    except Exception as error:
        if not db.is_outage(error):
            _take_apart(work, claimed, error)
        raise

    for message in outcome.for_the_bridge:
        send_to_bridge(**message)
    if outcome.counts.get("commands"):
        wake_outbox()
    if outcome.more or len(claimed) == limit:
        enqueue(work.name)
    if claimed:
        log.info("%s tick: %s", work.name, outcome.counts)
    return {"claimed": len(claimed), **outcome.counts}


def _take_apart(work: Pass[Any], claimed: list[int], error: Exception) -> None:
    """After the rollback: halve the batch until the bad row fails alone, and then store why."""
    if len(claimed) > 1:
        enqueue(work.name, only=claimed[: len(claimed) // 2])
        enqueue(work.name, only=claimed[len(claimed) // 2 :])
    elif claimed:
        with db.transaction() as tx:
            now = db.now(tx)
            if work.claim(tx, now, 1, claimed):  # Unless a request has moved it on since the rollback.
                failures.store(tx, now, claimed[0], work.stage, error)


def enqueue(tick: str, **arguments: object) -> None:
    app.send_task(
        f"fcc.tick.{tick}", kwargs=arguments, expires=settings().tick_expiry_seconds, ignore_result=True
    )


def wake_outbox() -> None:
    """Only to save time, so its failure fails nothing: beat's next tick finds the commands too."""
    with suppress(BrokerError):
        enqueue("outbox")


def send_to_bridge(lease: str, commands: Sequence[Sequence[object]]) -> None:
    arguments = {"lease": lease, "commands": commands}
    app.send_task("fcc.bridge", kwargs=arguments, kwargsrepr=f"{len(commands)} commands", ignore_result=True)

"""Run a pass as one tick. This owns the transaction, the taking apart of a failed batch, and every send."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from fcc_workers import db
from fcc_workers.engine import failures, ticks
from fcc_workers.engine.ticks import Pass
from fcc_workers.settings import settings
from fcc_workers.tasks import sends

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
        sends.to_bridge(**message)
    if outcome.counts.get("commands"):
        sends.wake_outbox()
    if outcome.more or len(claimed) == limit:
        sends.enqueue(work.name)
    if claimed:
        log.info("%s tick: %s", work.name, outcome.counts)
    return {"claimed": len(claimed), **outcome.counts}


def _take_apart(work: Pass[Any], claimed: list[int], error: Exception) -> None:
    """After the rollback: halve the batch until the bad row fails alone, and then store why."""
    if len(claimed) > 1:
        sends.enqueue(work.name, only=claimed[: len(claimed) // 2])
        sends.enqueue(work.name, only=claimed[len(claimed) // 2 :])
    elif claimed:
        with db.transaction() as tx:
            now = db.now(tx)
            if work.claim(tx, now, 1, claimed):  # Unless a request has moved it on since the rollback.
                failures.store(tx, now, claimed[0], work.stage, error)

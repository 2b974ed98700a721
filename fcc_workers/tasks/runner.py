"""Run a pass as one tick: own its transaction, retry a failed batch in halves, and send its messages."""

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
    work: Pass[Any], only: Sequence[int] | None = None, *, skip: bool = False, lag: timedelta = timedelta(0)
) -> dict[str, int]:
    """Claim one batch, apply the pass to it, commit, and return the counts.

    `only` limits the claim to those campaigns' ids, and `lag` to the rows that were already due that long
    ago. With `skip`, nothing is claimed, but the tick is still recorded as having run.
    """
    limit, claimed = settings().batch_size, list[int]()
    try:
        with db.transaction() as tx:
            now = db.now(tx)
            rows = {} if skip else work.claim(tx, now - lag, limit, only)
            claimed = list(rows)
            result = work.apply(tx, now, list(rows.values()))
            ticks.mark(tx, work.name, now)
    except Exception as error:
        if not db.is_outage(error):
            _isolate_failure(work, claimed, error)
        raise

    for message in result.bridge_messages:
        sends.to_bridge(**message)
    if result.counts.get("commands"):
        sends.wake_outbox()
    if result.more or len(claimed) == limit:
        sends.enqueue(work.name)
    if result.next_tick:
        sends.enqueue(result.next_tick)
    if claimed:
        log.info("%s tick: %s", work.name, result.counts)
    return {"claimed": len(claimed), **result.counts}


def _isolate_failure(work: Pass[Any], claimed: list[int], error: Exception) -> None:
    """Have a batch that was rolled back tried again in halves. If it was a single row, store its failure."""
    if len(claimed) > 1:
        sends.enqueue(work.name, only=claimed[: len(claimed) // 2])
        sends.enqueue(work.name, only=claimed[len(claimed) // 2 :])
    elif claimed:
        with db.transaction() as tx:
            now = db.now(tx)
            if work.claim(tx, now, 1, claimed):  # Unless a request has moved it on since the rollback.
                failures.store(tx, now, claimed, work.stage, error)

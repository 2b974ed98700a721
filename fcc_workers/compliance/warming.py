"""Merge result counts and renew summaries ahead of their readers, in a thread of the retention tick."""

import logging
import time
from functools import partial

from sqlalchemy import Connection, text

from fcc_workers import db
from fcc_workers.compliance import inputs, kept
from fcc_workers.engine.failures import summary
from fcc_workers.settings import settings

log = logging.getLogger(__name__)

SLOW_TICKS_IN_ROUND = 6  # A minute, by default.
SHARE_OF_TIME = 0.25  # A round begins summaries only in this first part of its time.

_COUNTED_BY = "campaign_id, day, revision, simulated"
# One statement, so that every reader sees the same sums. The rows of another tick's merge are left to it.
_MERGE_COUNTS = text(f"""
    WITH merged AS (
        DELETE FROM result_counts WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM result_counts WHERE ({_COUNTED_BY}) IN (
                SELECT {_COUNTED_BY} FROM result_counts GROUP BY {_COUNTED_BY} HAVING count(*) > 1)
            LIMIT 100000 FOR UPDATE SKIP LOCKED))
        RETURNING *)
    INSERT INTO result_counts ({_COUNTED_BY}, added, removed)
    SELECT {_COUNTED_BY}, sum(added), sum(removed) FROM merged GROUP BY {_COUNTED_BY}
""")
_DROP_REPLACED = text("""
    DELETE FROM summaries WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM summaries s WHERE EXISTS (
            SELECT FROM summaries WHERE (scope, quarter) = (s.scope, s.quarter) AND id > s.id)
        FOR UPDATE SKIP LOCKED))
""")
# A reader may ask for any year, and each leaves its summaries.
_DROP_UNMEASURED = text("""
    DELETE FROM summaries WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM summaries
        WHERE as_of < CAST(:now AS timestamptz) - interval '1 day'
          AND split_part(quarter, 'Q', 1)::int <> ALL(CAST(:years AS int[]))
        FOR UPDATE SKIP LOCKED))
""")
_MY_TURN = text("SELECT pg_try_advisory_xact_lock(hashtext('fcc summaries'))")
_YEARS = text("SELECT DISTINCT extract(year FROM day)::int FROM result_counts")


def round_and_rest() -> None:
    """Do one round, and sleep until the next is due. This runs in a thread, so that it holds up no tick."""
    began, seconds = time.monotonic(), SLOW_TICKS_IN_ROUND * settings().slow_tick_seconds
    db.retry_on_outage(tidy)
    renew_outdated(SHARE_OF_TIME * seconds)
    time.sleep(max(0, began + seconds - time.monotonic()))


def tidy(tx: Connection) -> None:
    """Merge the result counts of each day, and drop the summaries that are replaced or not wanted."""
    tx.execute(_MERGE_COUNTS)
    tx.execute(_DROP_REPLACED)
    tx.execute(_DROP_UNMEASURED, {"now": db.now(tx), "years": _years(tx)})


def renew_outdated(seconds: float) -> None:
    """Renew summaries for about this long: this year's first, and then those of the years with results.

    A scope that has never had a result is left to its first reader.
    """
    deadline = time.monotonic() + seconds
    for year in db.retry_on_outage(_years):
        if time.monotonic() < deadline:
            db.wait_out_outage(partial(_renew_year, year, deadline))


def _years(tx: Connection) -> list[int]:
    present, measured = db.now(tx).year, set(tx.scalars(_YEARS))
    return [present, *sorted(measured - {present}, reverse=True)] if measured else []


def _renew_year(year: int, deadline: float) -> None:
    """Renew a year's outdated summaries, oldest first, so that each gets its turn if time runs out.

    A missing one counts as MAX_LAG old. Only one process renews at a time, as all would choose the same.
    """
    with db.snapshot() as tx:
        if not tx.scalar(_MY_TURN):
            return
        now = db.now(tx)
        outdated = [
            (latest.as_of if latest else now - kept.MAX_LAG, given)
            for given, latest in kept.with_inputs(tx, year, inputs.scopes(tx))
            if given.ever_measured and not (latest and latest.holds(given, now))
        ]
        for _, given in sorted(outdated, key=lambda each: each[0]):
            if time.monotonic() > deadline:
                return
            try:
                with tx.begin_nested():
                    kept.renew(tx, given, now)
            except Exception as error:  # Its readers meet the same error. The other scopes need not wait.
                if db.is_outage(error):
                    raise
                log.warning("%s of %s cannot be judged: %s", given.quarter, given.scope, summary(error))

"""Merge result counts and renew summaries ahead of their readers."""

import logging
import time

from sqlalchemy import Connection, text

from fcc_workers import db
from fcc_workers.compliance import inputs, kept
from fcc_workers.engine.failures import summary

log = logging.getLogger(__name__)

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


def tidy(tx: Connection) -> None:
    """Merge the result counts of each day, and drop the summaries that are replaced or not wanted."""
    tx.execute(_MERGE_COUNTS)
    tx.execute(_DROP_REPLACED)
    tx.execute(_DROP_UNMEASURED, {"now": db.now(tx), "years": _years(tx)})


def renew_outdated(seconds: float) -> int:
    """Renew summaries for about this long: this year's first, and then those of the years with results.

    A scope that has never had a result is left to its first reader.
    """
    deadline = time.monotonic() + seconds
    years = db.retry_on_outage(_years)
    return sum(_renew_year(year, deadline) for year in years if time.monotonic() < deadline)


def _years(tx: Connection) -> list[int]:
    present, measured = db.now(tx).year, set(tx.scalars(_YEARS))
    return [present, *sorted(measured - {present}, reverse=True)] if measured else []


def _renew_year(year: int, deadline: float) -> int:
    """Renew a year's outdated summaries, oldest first, so that each gets its turn if time runs out.

    A missing one counts as MAX_LAG old. Only one process renews at a time, as all would choose the same.
    """
    with db.snapshot() as tx:
        if not tx.scalar(_MY_TURN):
            return 0
        now = db.now(tx)
        outdated = [
            (latest.as_of if latest else now - kept.MAX_LAG, given)
            for given, latest in kept.with_inputs(tx, year, inputs.scopes(tx))
            if given.ever_measured and not (latest and latest.holds(given, now))
        ]
        renewed = 0
        for _, given in sorted(outdated, key=lambda each: each[0]):
            if time.monotonic() > deadline:
                break
            try:
                with tx.begin_nested():
                    kept.renew(tx, given, now)
                renewed += 1
            except Exception as error:  # Its readers meet the same error. The other scopes need not wait.
                if db.is_outage(error):
                    raise
                log.warning("%s of %s cannot be judged: %s", given.quarter, given.scope, summary(error))
        return renewed

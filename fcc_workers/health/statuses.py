"""Renew the quarters' statuses, so that neither the standing nor the list of problems need count results.

The background task `statuses` does this, one process at a time. A status and the marks that it answers are
read in one snapshot, so a mark that commits later stays, and has the quarter judged again.
"""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select, text, true, update

from fcc_models.notices import notice
from fcc_models.quarter import Period, Quarter
from fcc_models.tables import obligations as stored
from fcc_models.tables import statuses
from fcc_workers import db
from fcc_workers.compliance import obligations
from fcc_workers.compliance.ledger import MARKED, MAX_LAG, Ledger, ledger, ledgers
from fcc_workers.compliance.obligations import Obligation
from fcc_workers.compliance.summary import holds_until
from fcc_workers.engine.failures import summary as in_one_line
from fcc_workers.health import findings
from fcc_workers.health.findings import Finding
from fcc_workers.health.problem import settled

log = logging.getLogger(__name__)

SHARE_OF_TIME = 0.25  # The most that renewing takes, of all statuses together and of any one.

_COUNTED_BY = "campaign_id, day, revision, simulated"
# One statement, so that a reader sees either a mark or its status marked, and always the same sums of counts.
_TAKE_MARKS = text(f"""
    WITH taken AS (DELETE FROM marks RETURNING *), counts AS (
        DELETE FROM result_counts
        WHERE ({_COUNTED_BY}) IN (SELECT {_COUNTED_BY} FROM result_counts WHERE NOT noticed) RETURNING *
    ), merged AS (
        INSERT INTO result_counts ({_COUNTED_BY}, added, removed, noticed)
        SELECT {_COUNTED_BY}, sum(added), sum(removed), true FROM counts GROUP BY {_COUNTED_BY})
    INSERT INTO statuses (obligation_id, quarter) {MARKED.format(marks="taken", counts="counts")}
    ON CONFLICT (obligation_id, quarter) DO UPDATE SET marked = true WHERE NOT statuses.marked
""")
# A quarter in which nothing happens is never marked, but may be owed.
_ADD_QUARTERS = text("""
    INSERT INTO statuses (obligation_id, quarter)
    SELECT id, quarter FROM obligations, unnest(CAST(:quarters AS text[])) AS wanted (quarter)
    WHERE NOT EXISTS (SELECT FROM statuses s WHERE s.obligation_id = id AND s.quarter = wanted.quarter)
""")
# The longest unjudged first. A new status counts as a few minutes old, so that a flood of them holds up no
# open window for longer. Earlier quarters go first, because later ones need their samples' sizes.
_DUE = text("""
    SELECT obligation_id, quarter FROM statuses
    WHERE judged_at > :now OR (marked OR holds_until <= :now) AND coalesce(rests_until, :now) <= :now
    ORDER BY coalesce(judged_at, :new), quarter, obligation_id LIMIT :most
""")
_MANY_NEW_COMMANDS = text("""
    SELECT true FROM commands
    WHERE done_at IS NULL AND created_at BETWEEN :now - interval '10 seconds' AND :now OFFSET 100 LIMIT 1
""")


def renew_due(seconds: float, most: int | None = None) -> int:
    """Renew at most this many of the statuses that are due, for about this long. Return how many that was.

    When many windows open at once, their commands need the machine, so a round then ends after one status.
    """
    deadline = time.monotonic() + seconds
    with db.long_transaction() as tx:
        now = db.now(tx)
        tx.execute(
            _ADD_QUARTERS, {"quarters": [str(q) for n in (1, 0) for q in Quarter.all_of(now.year - n)]}
        )
        tx.execute(_TAKE_MARKS)
        due = tx.execute(_DUE, {"now": now, "new": now - MAX_LAG, "most": most}).all()
    for done, (obligation_id, quarter) in enumerate(due, 1):
        with db.snapshot() as tx:
            _renew(tx, obligations.load(tx, stored.c.id == obligation_id)[0], Quarter.parse(quarter))
            commands_go_first = tx.scalar(_MANY_NEW_COMMANDS, {"now": db.now(tx)})
        if commands_go_first or time.monotonic() > deadline:
            return done
    return len(due)


def _renew(tx: Connection, obligation: Obligation, quarter: Quarter) -> None:
    now, of_obligation = db.now(tx), statuses.c.obligation_id == obligation.id
    its_row = of_obligation & (statuses.c.quarter == str(quarter))
    before = tx.execute(select(statuses).where(its_row)).one()
    earlier = [Finding.model_validate(each) for each in before.findings or ()]
    try:
        with tx.begin_nested():
            values, found = _status(ledger(tx, obligation, quarter.year, now), quarter, earlier)
    except Exception as error:  # One obligation that cannot be judged must not hide the others' problems.
        if db.is_outage(error):
            raise
        log.exception("%s of %s could not be judged", quarter, obligation)
        why = in_one_line(error)
        words = notice("status_not_renewed", quarter=quarter, obligation=str(obligation), error=why)
        found = [Finding(kind="bad_outlook", words=words, occasion=f"{obligation} not judged")]
        values = {"marked": True, "judged_at": now}  # It is tried again after those that have waited longer.
    as_json = [each.model_dump(mode="json") for each in found] or None
    rests_until = now + (db.now(tx) - now) / SHARE_OF_TIME
    tx.execute(update(statuses).where(its_row).values(**values, findings=as_json, rests_until=rests_until))
    if values.get("sample_size", before.sample_size) != before.sample_size:
        tx.execute(
            update(statuses).where(of_obligation, statuses.c.quarter > str(quarter)).values(marked=True)
        )


def _status(of: Ledger, quarter: Quarter, earlier: list[Finding]) -> tuple[dict[str, Any], list[Finding]]:
    """Give the columns of a quarter's status, and its findings."""
    now, of = of.now, replace(of, now=settled(of.now))
    filing = of.filed(quarter)
    summary, verdict = (filing.summary, None) if filing else of.judge(quarter)
    found = list(findings.silent_locations(of, now, quarter, earlier))
    if str(quarter) in of.certifications:
        found += findings.filing_changed(of, quarter)
    elif verdict:
        found += findings.bad_outlook(verdict, now, earlier)

    judged = verdict.campaigns if verdict else []
    real = bool(summary and not (summary.simulated or summary.rehearsal))
    newest = sorted((each.campaign for each in of.campaigns if each.is_current), key=lambda each: -each.id)
    names = [*(summary.campaigns if summary else ()), *(campaign.name for campaign in newest)]
    values = {
        "marked": False,
        "judged_at": of.now,
        "holds_until": holds_until((each.campaign for each in of.campaigns), judged, Period(quarter), of.now),
        "summary": summary.model_dump_json() if summary and not filing else None,
        "sample_size": of.count_sample(quarter) if summary else 0,
        "campaign": names[0] if names else None,
        # Imported results alone make nothing owed, but certifying them does.
        "owes_from": str(quarter) if filing and real else summary.owes_from if summary else None,
        "live_results": real and any(each.measured and not each.campaign.archived for each in judged),
        "tested": real,
    }
    return values, found


def wrong(tx: Connection, now: datetime) -> Iterator[str]:
    """Judge again every status that could be shown, and name the campaigns of those that differ."""
    years = {Quarter.parse(quarter).year for quarter in tx.scalars(select(statuses.c.quarter).distinct())}
    for year in sorted(years):
        for each in ledgers(tx, obligations.load(tx, true()), year, now):
            for quarter in Quarter.all_of(year):
                status = each.statuses.get(str(quarter))
                if status and status.holds(now) and not each.filed(quarter):
                    shown, fresh = each.summary(quarter)[0], each.judge(quarter)[0]
                    if shown != fresh:
                        yield from (name for one in (shown, fresh) if one for name in one.campaigns)

"""Review campaigns in turn for the problems that take long to find, and store what is found.

The background task `reviews` does this, so that listing the problems only has to read the stored findings.
"""

import logging
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, insert, select, text

from fcc_models.notices import notice
from fcc_models.tables import findings as stored
from fcc_workers import db
from fcc_workers.engine.failures import summary
from fcc_workers.health import findings
from fcc_workers.health.findings import Earlier, Finding
from fcc_workers.health.problem import CLOCK_TOLERANCE, REMEMBERED, Kind, Problem
from fcc_workers.health.windows import WATCHED_CAMPAIGNS
from fcc_workers.settings import settings

log = logging.getLogger(__name__)

LONGEST_QUARTER_AND_FILING = timedelta(days=92 + 16)


class Subject(NamedTuple):
    find: Callable[[Connection, datetime, str, Earlier], Iterator[Finding]]
    kinds: tuple[Kind, ...]  # What it can find. A review that fails is reported as the first.


SUBJECTS = {
    "locations": Subject(findings.of_locations, ("silent_locations",)),
    "quarters": Subject(findings.of_quarters, ("bad_outlook", "filing_due")),
}

# A review is due after so many slow ticks, or at once when its campaign has changed or been filed.
_DUE = text("""
    SELECT c.id, c.name, c.state, c.revision, s.subject
    FROM campaigns c
    CROSS JOIN (VALUES ('locations', 2), ('quarters', 5)) AS s (subject, ticks_while_running)
    LEFT JOIN reviews r ON (r.campaign_id, r.subject) = (c.id, s.subject)
    CROSS JOIN LATERAL (SELECT r.reviewed_at + CAST(:tick AS interval) *
        CASE WHEN c.state = 'RUNNING' THEN ticks_while_running ELSE 60 END AS at) AS due
    WHERE c.retired_at IS NULL AND NOT c.practice
      AND (due.at IS NULL OR due.at <= :now OR r.reviewed_at > :future
           OR (r.state, r.revision) <> (c.state, c.revision)
           OR EXISTS (SELECT FROM filings WHERE campaign_id = c.id AND at > r.reviewed_at))
      AND (c.state = 'RUNNING' OR s.subject = 'quarters' AND EXISTS (
           SELECT FROM activations WHERE campaign_id = c.id AND ends_at > :since))
    ORDER BY due.at NULLS FIRST, c.id LIMIT 500
""")
_MARK_REVIEWED = text("""
    INSERT INTO reviews VALUES (:id, :subject, :now, :state, :revision)
    ON CONFLICT (campaign_id, subject) DO UPDATE SET reviewed_at = :now, state = :state, revision = :revision
""")
# A campaign that somebody has stopped still has to be filed.
_CURRENT = text(f"""
    SELECT f.kind, f.text, own.name, f.occasion, f.locations
    FROM findings f JOIN campaigns own ON own.id = f.campaign_id
    WHERE f.expires_at > :now AND own.retired_at IS NULL AND (CAST(:name AS text) IS NULL OR own.name = :name)
      AND (f.kind = 'filing_due' OR EXISTS (SELECT FROM {WATCHED_CAMPAIGNS} WHERE c.id = own.id))
      AND 'certified' IS DISTINCT FROM (
          SELECT event FROM filings WHERE (campaign_id, quarter) = (own.id, f.quarter)
          ORDER BY id DESC LIMIT 1)
    ORDER BY own.name
""")


def stored_problems(tx: Connection, now: datetime, name: str | None) -> Iterator[Problem]:
    for kind, words, campaign, occasion, locations in tx.execute(_CURRENT, {"now": now, "name": name}).all():
        yield Problem(kind, notice("stored_finding", text=words), campaign, occasion, tuple(locations))


def review_due(seconds: float) -> int:
    """Do the reviews that are due, the longest due first, for about this long. Return how many were done."""
    deadline, done = time.monotonic() + seconds, 0
    for due in db.retry_on_outage(_due):
        _review(due)
        done += 1
        if time.monotonic() > deadline:
            break
    return done


def _due(tx: Connection) -> list[Row[*tuple[Any, ...]]]:
    now, tick = db.now(tx), timedelta(seconds=settings().slow_tick_seconds)
    times = {"future": now + CLOCK_TOLERANCE, "since": now - LONGEST_QUARTER_AND_FILING}
    return list(tx.execute(_DUE, {"now": now, "tick": tick, **times}))


def _review(due: Row[*tuple[Any, ...]]) -> None:
    subject = SUBJECTS[due.subject]
    its_own = (stored.c.campaign_id == due.id) & stored.c.kind.in_(subject.kinds)
    with db.transaction() as tx:
        now = db.now(tx)
        # Before the work, so that a review which kills its process does not come first again and again.
        tx.execute(_MARK_REVIEWED, {**due._asdict(), "now": now})
        earlier = {
            row.kind: Finding(*row) for row in tx.execute(select(*stored.c[Finding._fields]).where(its_own))
        }
    try:
        with db.snapshot() as tx:
            found = list(subject.find(tx, now, due.name, earlier))
    except Exception as error:  # One campaign that cannot be judged must not hide the others' problems.
        if db.is_outage(error):
            raise
        log.exception("The %s of %s could not be reviewed", due.subject, due.name)
        words = f"The {due.subject} of {due.name} could not be reviewed: {summary(error)}"
        found = [Finding(subject.kinds[0], words, "not reviewed", [], now + REMEMBERED)]
    with db.transaction() as tx:
        tx.execute(delete(stored).where(its_own))
        for finding in found:
            tx.execute(insert(stored).values(campaign_id=due.id, **finding._asdict()))

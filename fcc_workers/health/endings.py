"""Find the activations that failed or were missed in the last day."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, text

from fcc_models.fields import local
from fcc_models.notices import notice
from fcc_models.schedule import Timetable
from fcc_workers.health.problem import CLOCK_TOLERANCE, REMEMBERED, Problem, quoted
from fcc_workers.health.windows import WATCHED_CAMPAIGNS

# One row for each window that failed or was missed. A failed activation and its rejoins share `ends_at`, so
# only the latest of them is read. A failure is left out once a later activation has started.
_ENDED_BADLY = text(f"""
    SELECT c.name, c.timetable, a.id, a.stop_reason, a.starts_at, a.ends_at, a.rejoin, (
        SELECT detail FROM history
        WHERE campaign_id = c.id AND activation_id = a.id AND a.stop_reason = 'ACS_ERROR'
        ORDER BY id DESC LIMIT 1) AS detail
    FROM {WATCHED_CAMPAIGNS} JOIN (
        SELECT DISTINCT ON (campaign_id, ends_at) * FROM activations
        WHERE (state = 'MISSED' OR stop_reason IN ('ACS_ERROR', 'START_TIMEOUT', 'OVERRUN'))
          AND coalesce(stopped_at, finished_at) > :since AND coalesce(stopped_at, finished_at) <= :future
          AND NOT (state = 'MISSED' AND rejoin > 0)
        ORDER BY campaign_id, ends_at, ordinal DESC
    ) AS a ON a.campaign_id = c.id
    WHERE a.state = 'MISSED' OR NOT EXISTS (
        SELECT FROM activations later
        WHERE later.campaign_id = c.id AND later.ordinal > a.ordinal
          AND (later.started_at IS NOT NULL OR later.state = 'COMPLETED'))
    ORDER BY a.starts_at DESC, c.name
""")

_WHY_FAILED = {
    "ACS_ERROR": "it failed at the ACS",
    "START_TIMEOUT": "the ACS did not start it in time",
    "OVERRUN": "the ACS never reported its end",
}


def failed_or_missed(tx: Connection, now: datetime, name: str | None) -> Iterator[Problem]:
    asked = {"name": name, "since": now - REMEMBERED, "future": now + CLOCK_TOLERANCE}
    for row in tx.execute(_ENDED_BADLY, asked).all():
        when = local(row.starts_at, Timetable.load(row.timetable).timezone)
        if row.stop_reason:
            why = _WHY_FAILED[row.stop_reason] + (f" ({quoted(row.detail)})" if row.detail else "")
            code = "activation_failed_again" if row.rejoin else "activation_failed"
            said = notice(code, campaign=row.name, when=when, why=why, count=row.rejoin + 1)
            yield Problem("activation_failed", said, row.name, row.ends_at.isoformat())
        else:
            yield Problem(
                "window_missed", notice("window_missed", campaign=row.name, when=when), row.name, row.id
            )

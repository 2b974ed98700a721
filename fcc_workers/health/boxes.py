"""Find the test boxes that a campaign will soon need, and that do not call."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import Connection, text

from fcc_models.definition import DEFAULT_ACS
from fcc_models.notices import few, notice
from fcc_workers.acs.named import BOX
from fcc_workers.health.problem import Problem
from fcc_workers.health.windows import LOOK_AHEAD
from fcc_workers.settings import settings

SILENCE = timedelta(minutes=10)  # A restart of the box, or of its home's router, takes less.

# While a window is open, `silent_locations` names them instead.
_SILENT = text("""
    SELECT c.name, array_agg(l.location_id ORDER BY l.location_id), array_agg(l.device ORDER BY l.device),
           max(b.last_seen)
    FROM campaigns c JOIN revisions r ON (r.campaign_id, r.revision) = (c.id, c.revision)
    JOIN locations l ON (l.campaign_id, l.revision) = (c.id, c.revision)
    LEFT JOIN boxes b ON b.name = l.device
    WHERE c.state IN ('SCHEDULED', 'SCHEDULED_FOR_REACTIVATION') AND c.scheduled_at <= :soon
      AND c.name = coalesce(:name, c.name) AND r.acs_names && CAST(:acs_names AS text[])
      AND l.acs = ANY(:acs_names) AND l.device IS NOT NULL AND (b.last_seen IS NULL OR b.last_seen < :since)
    GROUP BY c.name ORDER BY c.name
""")


def silent(tx: Connection, now: datetime, name: str | None) -> Iterator[Problem]:
    acs_names = [BOX, DEFAULT_ACS] if settings().acs == BOX else [BOX]
    asked = {"name": name, "acs_names": acs_names, "soon": now + LOOK_AHEAD, "since": now - SILENCE}
    for campaign, locations, boxes, last_seen in tx.execute(_SILENT, asked):
        said = notice("silent_boxes", campaign=campaign, count=len(boxes), boxes=few(boxes))
        # A further box that falls silent has the latest last call, and so is alerted anew.
        yield Problem("silent_boxes", said, campaign, str(last_seen), tuple(locations))

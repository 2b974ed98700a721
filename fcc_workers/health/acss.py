"""Find the ACSs that campaigns need and cannot use. One that takes no commands is found in `backlog`."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import Connection, text

from fcc_models.notices import notice
from fcc_workers.acs import named
from fcc_workers.health.problem import Problem, quoted
from fcc_workers.prober.gateway import Cause
from fcc_workers.settings import SettingError, settings

RECENT = timedelta(minutes=5)
FEWEST_PINGS = 2  # A single failed call is no outage.

# A campaign that is to run needs the ACSs of its latest revision, and those of the one that it runs now.
_UNKNOWN = text("""
    SELECT acs, min(c.name) AS campaign
    FROM revisions r JOIN campaigns c ON c.id = r.campaign_id, unnest(r.acs_names) AS acs
    WHERE NOT r.acs_names <@ CAST(:known AS text[]) AND acs <> ALL(:known)
      AND c.name = coalesce(:name, c.name)
      AND c.state IN ('SCHEDULED', 'RUNNING', 'SCHEDULED_FOR_REACTIVATION', 'PAUSED')
      AND (r.revision = c.revision OR r.revision IN (
          SELECT revision FROM activations WHERE campaign_id = c.id AND state IN ('DISPATCHING', 'RUNNING')))
    GROUP BY acs ORDER BY acs
""")
# Recent pings that failed for want of the ACS, at locations that have measured none since.
_UNREACHABLE = text("""
    SELECT l.acs, min(c.name) AS campaign, (array_agg(r.detail ORDER BY r.started_at DESC))[1] AS detail
    FROM campaigns c JOIN results r ON r.campaign_id = c.id
    JOIN locations l ON (l.campaign_id, l.location_id, l.revision) = (c.id, r.location_id, r.revision)
    WHERE c.state = 'RUNNING' AND c.name = coalesce(:name, c.name)
      AND r.status <> 'ok' AND r.kind = 'latency' AND r.cause = :cause AND r.started_at > :since
      AND NOT EXISTS (
          SELECT FROM results later
          WHERE (later.campaign_id, later.location_id, later.kind) = (c.id, r.location_id, 'latency')
            AND later.started_at > r.started_at AND later.status = 'ok')
    GROUP BY l.acs HAVING count(*) >= :fewest ORDER BY l.acs
""")


def unusable(tx: Connection, now: datetime, name: str | None) -> Iterator[Problem]:
    """Give one problem for each ACS that all campaigns, or the named one, cannot use."""
    if path := settings().acs_file:
        try:
            named.read_file(path)
        except SettingError as error:
            yield Problem("acs_down", notice("acs_file_unusable", cause=error))
            return
    removed: dict[str, str] = dict(tx.execute(_UNKNOWN, {"known": named.choices(), "name": name}).all())
    for acs, campaign in removed.items():
        yield Problem("acs_down", notice("acs_removed", acs=acs, campaign=campaign), campaign, acs)
    asked = {"name": name, "cause": str(Cause.ACS_UNREACHABLE), "since": now - RECENT, "fewest": FEWEST_PINGS}
    for acs, campaign, detail in tx.execute(_UNREACHABLE, asked):
        if acs not in removed:
            said = notice("acs_unreachable", acs=acs, campaign=campaign, detail=quoted(detail or ""))
            yield Problem("acs_down", said, campaign, acs)

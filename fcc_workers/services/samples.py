"""The checks of a definition's locations that need the database, however the definition arrived."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select, text

from fcc_models.definition import AnyDefinition
from fcc_models.notices import BadValue, Notice, notice
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns, locations
from fcc_workers.files import cells

_ROUTERS_USED_ELSEWHERE = text("""
    WITH live AS (
        SELECT c.name, l.location_id, l.device, l.acs FROM campaigns c
        JOIN locations l ON (l.campaign_id, l.revision) = (c.id, c.revision)
        WHERE c.retired_at IS NULL AND NOT c.practice AND c.state NOT IN ('COMPLETED', 'ARCHIVED')
          AND l.device = ANY(:devices)
    )
    SELECT ours.name AS campaign, ours.location_id AS location, theirs.name AS other,
           theirs.location_id AS other_location
    FROM live ours JOIN live theirs USING (device, acs)
    WHERE ours.name = ANY(:names) AND ours.name <> theirs.name AND ours.location_id <> theirs.location_id
    LIMIT 20
""")


def check_ids(tx: Connection, given: Sequence[AnyDefinition]) -> None:
    """Refuse an id that a workbook's cell may not hold, such as N/A, unless its campaign has it already."""
    for definition in given:
        for location in definition.locations:
            for key in ("location_id", "subscriber_id", "device"):
                try:
                    cells.check_id(value := getattr(location, key) or "")
                except BadValue as bad:
                    of_campaign = locations.join(campaigns, campaigns.c.id == locations.c.campaign_id)
                    stored = (campaigns.c.name == definition.name) & (locations.c[key] == value)
                    if not tx.scalar(select(select(of_campaign).where(stored).exists())):
                        where = {"campaign": definition.name, "location": location.location_id, "key": key}
                        raise Refusal(notice("bad_id", None, cause=bad.notice, **where)) from None


def routers_used_elsewhere(tx: Connection, given: Sequence[AnyDefinition]) -> Iterator[Notice]:
    """Warn of a router that another campaign, which may still run, has at another location."""
    devices = {location.device for each in given for location in each.locations if location.device}
    asked = {"names": [each.name for each in given], "devices": list(devices)}
    for row in tx.execute(_ROUTERS_USED_ELSEWHERE, asked):
        yield notice("router_used_elsewhere", **row._asdict())

"""The checks of a definition's locations that need the database, however the definition arrived."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, func, select, text

from fcc_models.definition import AnyDefinition, Definition
from fcc_models.notices import BadValue, Notice, notice
from fcc_models.quarter import Quarter, at_hour
from fcc_models.refusal import Refusal
from fcc_models.schedule import Timetable
from fcc_models.tables import campaigns, locations
from fcc_workers.bulk import any_of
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


def tested_already(tx: Connection, definition: Definition, quarter: Quarter) -> Iterator[Notice]:
    """Warn of other campaigns that have some of these locations, and a window in the same quarter."""
    sharing = (
        select(campaigns.c.name, campaigns.c.timetable, func.count())
        .join_from(campaigns, locations, locations.c.campaign_id == campaigns.c.id)
        .where(locations.c.revision == campaigns.c.revision, campaigns.c.retired_at.is_(None))
        .where(campaigns.c.name != definition.name)
        .where(any_of(locations.c.location_id, [each.location_id for each in definition.locations]))
        .group_by(campaigns.c.id)
        .order_by(campaigns.c.name)
    )
    for name, timetable, count in tx.execute(sharing):
        window = Timetable.load(timetable).window_after(at_hour(quarter.first_day, 0, definition.timezone))
        if window and Quarter.at(window.starts_at, definition.timezone) == quarter:
            yield notice(
                "locations_tested_twice", campaign=definition.name, other=name, count=count, quarter=quarter
            )

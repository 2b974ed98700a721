"""Read stored revisions, and add new ones once they have passed their checks."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from fcc_models.definition import acs_name
from fcc_models.machines.campaign import State
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal
from fcc_models.revisions import Stored, check_replacements
from fcc_models.tables import campaigns, history, locations, revisions
from fcc_workers.bulk import any_of, batch, insert_all
from fcc_workers.engine.enrolment import enrol

_REVISION_COLUMNS = ("campaign_id", "revision", "definition", "created_at", "corrects", "acs_names")


class NewRevision(NamedTuple):
    campaign_id: int
    number: int
    state: State
    definition: Stored
    corrects: Quarter | None = None
    reason: str | None = None

    @property
    def detail(self) -> str:
        """What the campaign's history says of this revision."""
        correction = f", a correction of {self.corrects}" if self.corrects else ""
        return f"revision {self.number}{correction}" + (f": {self.reason}" if self.reason else "")


def latest_definitions(tx: Connection, names: Iterable[str]) -> dict[str, Stored]:
    """Read the latest revision's definition of each of these campaigns, by name."""
    query = select(campaigns.c.name, revisions.c.definition).join_from(campaigns, revisions)
    rows = tx.execute(
        query.where(revisions.c.revision == campaigns.c.revision, any_of(campaigns.c.name, names))
    )
    return {row.name: row.definition for row in rows}


def add_revisions(
    tx: Connection, now: datetime, new: Sequence[NewRevision], cause: str, actor_name: str | None
) -> None:
    """Store revisions with their locations, and record each in its campaign's history."""
    revision_rows, location_rows, history_rows = [], [], []
    for one in new:
        _check_locations(tx, one)
        key = {"campaign_id": one.campaign_id, "revision": one.number}
        corrects = str(one.corrects) if one.corrects else None
        sample = [{**each, **key, "acs": _acs_of(one, each)} for each in one.definition["locations"]]
        acs_names = sorted({location["acs"] for location in sample} - {None})
        revision_rows.append(
            {
                **key,
                "definition": one.definition,
                "created_at": now,
                "corrects": corrects,
                "acs_names": acs_names,
            }
        )
        location_rows += sample
        event = {"event": "UPDATED", "from_state": one.state} if one.number > 1 else {"event": "CREATED"}
        history_rows.append(
            {
                **key,
                **event,
                "at": now,
                "to_state": one.state,
                "cause": cause,
                "actor": actor_name,
                "detail": one.detail,
            }
        )
    tx.execute(insert_all(revisions, _REVISION_COLUMNS), batch(revision_rows))
    tx.execute(insert_all(locations), batch(location_rows))
    tx.execute(insert_all(history), batch(history_rows))
    enrol(tx, [one.campaign_id for one in new])


def _acs_of(new: NewRevision, location: Stored) -> str | None:
    return None if new.state == State.ARCHIVED else acs_name(new.definition.get("acs"), location.get("acs"))


def _check_locations(tx: Connection, new: NewRevision) -> None:
    """Refuse locations that contradict each other, or the campaign's earlier revisions."""
    name, sample = new.definition["name"], new.definition["locations"]
    archived = new.state == State.ARCHIVED
    if not archived and not any("replaces" in location for location in sample):
        return
    listed = {location["location_id"] for location in sample}
    earlier = set(
        tx.scalars(select(locations.c.location_id).filter_by(campaign_id=new.campaign_id).distinct())
    )
    if archived and earlier and (added := listed - earlier):
        raise Refusal("location_not_in_archive", campaign=name, location=min(added))
    # An archive lists every location of its results, so a replaced one stays in its definition.
    check_replacements(name, sample, former=listed if archived else earlier - listed)

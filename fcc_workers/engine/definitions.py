"""Create and update campaigns, all or nothing: a refusal is raised, so the caller rolls back."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from fcc_models.definition import Definition, Terms
from fcc_models.machines.campaign import BETWEEN_WINDOWS, Event, State
from fcc_models.refusal import Answer, Refusal
from fcc_models.tables import campaigns, history, locations, requests, revisions
from fcc_workers import db
from fcc_workers.engine import locking
from fcc_workers.engine.bulk import any_of, batch, insert_all, update_all
from fcc_workers.engine.locking import Campaign
from fcc_workers.engine.requests import follow_schedule
from fcc_workers.engine.transitions import Transitions


class Revision(NamedTuple):
    campaign_id: int
    number: int
    state: State
    definition: dict[str, Any]


def create(tx: Connection, definitions: Sequence[Definition], cause: str, practice: bool = False) -> Answer:
    born = _add_campaigns(tx, definitions, State.NOT_ACTIVE, practice)
    stored = {definition.name: definition.stored() for definition in definitions}
    for name, latest in latest_definitions(tx, stored.keys() - born.keys()).items():
        if latest != stored[name]:
            raise Refusal(
                "conflict", f"{name} exists with another definition: update it, or choose a new name"
            )
    first = [Revision(born[name], 1, State.NOT_ACTIVE, stored[name]) for name in born]
    _add_revisions(tx, db.now(tx), first, cause)
    return {"ok": True, "created": list(born)}


def create_archived(tx: Connection, terms: Terms, locations: Sequence[Mapping[str, Any]], cause: str) -> int:
    """A campaign that only holds past results. Returns its id."""
    campaign_id = _add_campaigns(tx, [terms], State.ARCHIVED, practice=False).get(terms.name)
    if campaign_id is None:
        raise Refusal("conflict", f"{terms.name} exists: an archive needs a new name")
    definition = {**terms.stored(), "locations": locations}
    _add_revisions(tx, db.now(tx), [Revision(campaign_id, 1, State.ARCHIVED, definition)], cause)
    return campaign_id


def update(
    tx: Connection, definitions: Sequence[Definition], cause: str, task_id: str | None = None
) -> Answer:
    wanted = {definition.name: definition for definition in definitions}
    locked = {found.name: found for found in locking.lock(tx, any_of(campaigns.c.name, wanted)).values()}
    now = db.now(tx)
    for name in wanted:
        if name not in locked:
            raise Refusal("not_found", f"no campaign is named {name!r}")
        if locked[name].state == State.ARCHIVED:
            raise Refusal("denied", f"cannot update {name}: it is ARCHIVED", State.ARCHIVED)
    if task_id and not _first_delivery(tx, now, locked.values(), task_id):
        return {"ok": True, "updated": []}

    latest = latest_definitions(tx, wanted)
    changed = {name: stored for name in wanted if (stored := wanted[name].stored()) != latest[name]}
    revised = [locked[name] for name in changed]
    _add_revisions(
        tx, now, [Revision(c.id, c.revision + 1, c.state, changed[c.name]) for c in revised], cause
    )
    with Transitions(tx, now, cause) as move:
        for campaign in revised:
            _revise(move, now, campaign, wanted[campaign.name])
    rows = [
        {"id": c.id, "revision": c.revision, "timetable": c.stored_timetable, "scheduled_at": c.scheduled_at}
        for c in revised
    ]
    tx.execute(update_all(campaigns, ["revision", "timetable", "scheduled_at"]), batch(rows))
    return {"ok": True, "updated": list(changed)}


def latest_definitions(tx: Connection, names: Iterable[str]) -> dict[str, dict[str, Any]]:
    query = select(campaigns.c.name, revisions.c.definition).join_from(campaigns, revisions)
    rows = tx.execute(
        query.where(revisions.c.revision == campaigns.c.revision, any_of(campaigns.c.name, names))
    )
    return {row.name: row.definition for row in rows}


def _revise(move: Transitions, now: datetime, campaign: Campaign, definition: Definition) -> None:
    old = campaign.timetable
    campaign.revision += 1
    campaign.stored_timetable = definition.timetable.model_dump_json()
    if not old.schedule or old == definition.timetable:
        return
    if campaign.state == State.PAUSED:
        campaign.scheduled_at = None  # Or it would resume at a window that is no more.
    elif campaign.state in (State.SCHEDULED, BETWEEN_WINDOWS):
        move.campaign(campaign, Event.STOP, detail="the schedule changed")
        if choice := follow_schedule(campaign, now):
            move.campaign(campaign, *choice)


def _first_delivery(tx: Connection, now: datetime, locked: Iterable[Campaign], task_id: str) -> bool:
    """Redis may deliver an answered update again, which must not undo the updates that followed it."""
    same = {"request_id": task_id, "asked": {"task": "update"}, "answer": {"ok": True}, "created_at": now}
    rows = [{"campaign_id": campaign.id, **same} for campaign in locked]
    remember = insert_all(requests).on_conflict_do_nothing().returning(requests.c.campaign_id)
    return bool(tx.execute(remember, batch(rows)).all())


def _add_campaigns(tx: Connection, terms: Sequence[Terms], state: State, practice: bool) -> dict[str, int]:
    """The ids of those that are new. In name order, so that two overlapping lists cannot deadlock."""
    same = {"state": state, "revision": 1, "practice": practice}
    rows = [
        {"name": one.name, "timetable": one.timetable.model_dump_json(), **same}
        for one in sorted(terms, key=lambda one: one.name)
    ]
    add = insert_all(campaigns, ["name", "timetable", *same]).on_conflict_do_nothing(index_elements=["name"])
    return {row.name: row.id for row in tx.execute(add.returning(*campaigns.c["name", "id"]), batch(rows))}


def _add_revisions(tx: Connection, now: datetime, new: Sequence[Revision], cause: str) -> None:
    revision_rows, location_rows, history_rows = [], [], []
    for campaign_id, number, state, definition in new:
        key = {"campaign_id": campaign_id, "revision": number}
        revision_rows.append({**key, "definition": definition, "created_at": now})
        location_rows += [{**location, **key} for location in definition["locations"]]
        event = {"event": "UPDATED", "from_state": state} if number > 1 else {"event": "CREATED"}
        history_rows.append(
            {**key, **event, "at": now, "to_state": state, "cause": cause, "detail": f"revision {number}"}
        )
    tx.execute(insert_all(revisions), batch(revision_rows))
    tx.execute(insert_all(locations), batch(location_rows))
    tx.execute(insert_all(history), batch(history_rows))

"""Create and update campaigns, all or nothing: a refusal is raised, so the caller rolls back."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from fcc_models.actor import Actor
from fcc_models.api.definitions import CreatedNames, UpdatedNames
from fcc_models.definition import AnyDefinition, CampaignConfig, Definition
from fcc_models.machines.campaign import BETWEEN_WINDOWS, Event, State, StoppedBy
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal, unknown_campaign
from fcc_models.revisions import Stored, check_evening_hours, config_of, next_revision, revised_archive
from fcc_models.schedule import Timetable
from fcc_models.tables import campaigns, requests
from fcc_workers import db
from fcc_workers.bulk import any_of, batch, insert_all, update_all
from fcc_workers.engine import locking
from fcc_workers.engine.corrections import check_correctable, is_corrected
from fcc_workers.engine.locking import Campaign
from fcc_workers.engine.requests import follow_schedule
from fcc_workers.engine.revisions import NewRevision, add_revisions, latest_definitions
from fcc_workers.engine.transitions import Transitions


def create(
    tx: Connection, definitions: Sequence[Definition], actor: Actor, practice: bool = False
) -> CreatedNames:
    """Store the campaigns that are new. One that exists with the same definition is left as it is."""
    given = {definition.name: definition for definition in definitions}
    new_ids = _add_campaigns(tx, definitions, State.NOT_ACTIVE, practice)
    for name, latest in latest_definitions(tx, given.keys() - new_ids.keys()).items():
        if next_revision(given[name].stored(), given[name], latest) != latest:
            raise Refusal("name_taken", campaign=name)
    first = []
    for name, campaign_id in new_ids.items():
        check_evening_hours(given[name])
        first.append(
            NewRevision(campaign_id, 1, State.NOT_ACTIVE, given[name].with_evening_windows().stored())
        )
    add_revisions(tx, db.now(tx), first, actor.cause, actor.name)
    return CreatedNames(created=list(new_ids))


def create_archived(
    tx: Connection,
    config: CampaignConfig,
    locations: Sequence[Mapping[str, Any]],
    cause: str,
    actor_name: str | None = None,
) -> int:
    """Store a campaign that only holds past results, and return its id."""
    check_evening_hours(config)
    campaign_id = _add_campaigns(tx, [config], State.ARCHIVED, practice=False).get(config.name)
    if campaign_id is None:
        raise Refusal("archive_needs_new_name", campaign=config.name)
    definition = {**config.with_evening_windows().stored(), "locations": locations}
    add_revisions(
        tx, db.now(tx), [NewRevision(campaign_id, 1, State.ARCHIVED, definition)], cause, actor_name
    )
    return campaign_id


def update(
    tx: Connection,
    definitions: Sequence[AnyDefinition],
    actor: Actor,
    correct: Quarter | None = None,
    based_on: Mapping[str, int] | None = None,
    reason: str | None = None,
) -> UpdatedNames:
    """Store each changed definition as a new revision, which with `correct` applies to that quarter too."""
    given = {definition.name: definition for definition in definitions}
    locked = {found.name: found for found in locking.lock(tx, any_of(campaigns.c.name, given)).values()}
    now = db.now(tx)
    if unknown := [name for name in given if name not in locked]:
        raise unknown_campaign(unknown[0])
    if actor.task_id and not _first_delivery(tx, now, locked.values(), actor.task_id):
        return UpdatedNames(updated=[])

    latest, new = latest_definitions(tx, given), {}
    for name, definition in given.items():
        campaign = locked[name]
        stored = _revised(campaign, definition, latest[name], correct)
        if stored == latest[name] and (not correct or is_corrected(tx, campaign, correct, stored)):
            continue
        if based_on and based_on.get(name, campaign.revision) != campaign.revision:
            raise Refusal(
                "edited_meanwhile",
                state=campaign.state,
                campaign=name,
                latest=campaign.revision,
                based_on=based_on[name],
            )
        check_evening_hours(definition)
        if correct:
            check_correctable(tx, campaign, correct, now)
        new[name] = NewRevision(campaign.id, campaign.revision + 1, campaign.state, stored, correct, reason)
    add_revisions(tx, now, list(new.values()), actor.cause, actor.name)
    _adopt(tx, now, [(locked[name], config_of(new[name].definition)) for name in new], actor)
    return UpdatedNames(updated=list(new))


def _revised(campaign: Campaign, given: AnyDefinition, latest: Stored, correct: Quarter | None) -> Stored:
    """Return the campaign's definition after this update, or refuse one that its kind does not allow."""
    if campaign.state != State.ARCHIVED:
        if not isinstance(given, Definition):
            raise Refusal("live_campaign_without_targets", campaign=campaign.name)
        return next_revision(given.stored(), given, latest)
    stored = next_revision(revised_archive(given, latest), given, latest)
    if not correct and stored | {"study_area": None} != latest | {"study_area": None}:
        raise Refusal("archive_needs_correction", state=State.ARCHIVED, campaign=campaign.name)
    return stored


def _adopt(
    tx: Connection, now: datetime, revised: Sequence[tuple[Campaign, CampaignConfig]], actor: Actor
) -> None:
    """Make each campaign use the revision that was just added."""
    with Transitions(tx, now, actor.cause, actor.name) as move:
        for campaign, config in revised:
            campaign.revision += 1
            _reschedule(move, now, campaign, config.timetable)
    rows = [
        {
            "id": campaign.id,
            "revision": campaign.revision,
            "timetable": campaign.stored_timetable,
            "scheduled_at": campaign.scheduled_at,
            "study_area": config.study_area,
        }
        for campaign, config in revised
    ]
    tx.execute(update_all(campaigns, ["revision", "timetable", "scheduled_at", "study_area"]), batch(rows))


def _reschedule(move: Transitions, now: datetime, campaign: Campaign, timetable: Timetable) -> None:
    """Give the campaign its new timetable. If it waits for a window of the old one, move it to the new."""
    old = campaign.timetable
    campaign.stored_timetable = timetable.model_dump_json()
    if not old.schedule or old == timetable:
        return
    if campaign.state == State.PAUSED:
        campaign.scheduled_at = None  # Otherwise it would resume at a window that no longer exists.
    elif campaign.state in (State.SCHEDULED, BETWEEN_WINDOWS):
        move.campaign(campaign, Event.STOP, detail="the schedule changed", stopped_by=StoppedBy.UPDATE)
        if choice := follow_schedule(campaign, now):
            move.campaign(campaign, *choice)


def _first_delivery(tx: Connection, now: datetime, locked: Iterable[Campaign], task_id: str) -> bool:
    """Record this task's id, and return whether it is new.

    Redis may deliver an answered update again, which must not undo the updates that followed it.
    """
    same = {"request_id": task_id, "asked": {"task": "update"}, "answer": {"ok": True}, "created_at": now}
    rows = [{"campaign_id": campaign.id, **same} for campaign in locked]
    remember = insert_all(requests).on_conflict_do_nothing().returning(requests.c.campaign_id)
    return bool(tx.execute(remember, batch(rows)).all())


def _add_campaigns(
    tx: Connection, configs: Sequence[CampaignConfig], state: State, practice: bool
) -> dict[str, int]:
    """Insert the campaigns whose names are free, and return their ids by name.

    They are inserted in name order, so that two overlapping lists cannot deadlock.
    """
    same = {"state": state, "revision": 1, "practice": practice}
    rows = [
        {
            "name": config.name,
            "timetable": config.with_evening_windows().timetable.model_dump_json(),
            "study_area": config.study_area,
            **same,
        }
        for config in sorted(configs, key=lambda config: config.name)
    ]
    add = insert_all(campaigns, ["name", "timetable", "study_area", *same])
    add = add.on_conflict_do_nothing(index_elements=["name"])
    return {row.name: row.id for row in tx.execute(add.returning(*campaigns.c["name", "id"]), batch(rows))}

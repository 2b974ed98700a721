"""Make campaigns from definitions, revise them, read them back and retire them."""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from itertools import islice
from math import ceil

from sqlalchemy import Connection, select

from fcc_models.actor import OPERATE, READ, Actor
from fcc_models.api.base import Listing, Named
from fcc_models.api.campaigns import Activate, Moved
from fcc_models.api.definitions import (
    Created,
    DefinitionRequest,
    Definitions,
    LocalWindow,
    Practice,
    PreviewWindows,
    Retirement,
    StoredDefinition,
    Update,
    Updated,
)
from fcc_models.definition import AnyDefinition, Definition
from fcc_models.fields import zone
from fcc_models.notices import Notice, notice
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal, parse
from fcc_models.revisions import check_evening_hours, config_of
from fcc_models.schedule_warnings import created_too_late, off_the_evening
from fcc_models.tables import campaigns, revisions
from fcc_models.terms import looser_rules
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.engine import definitions, requests
from fcc_workers.engine.retirement import set_retired
from fcc_workers.engine.revisions import latest_definitions
from fcc_workers.files.archive_windows import infer_windows
from fcc_workers.files.definition_toml import to_toml
from fcc_workers.files.sample_warnings import shared_between_locations, tier_above_advertised, without_device
from fcc_workers.services.acs_choice import check_acs_change, check_acs_choice
from fcc_workers.services.changes import describe_changes
from fcc_workers.services.obligations import disagreements, refuse_disagreement
from fcc_workers.services.samples import check_ids, routers_used_elsewhere
from fcc_workers.services.service import service, service_without_transaction
from fcc_workers.services.status import find_campaign


@service(OPERATE)
def create(tx: Connection, actor: Actor, request: Definitions) -> Created:
    """Store new campaigns, all or none."""
    given, now = request.definitions, db.now(tx)
    check_acs_choice(given)
    check_ids(tx, given)
    created = definitions.create(tx, given, actor).created
    refuse_disagreement(tx, created)
    return Created(
        created=created,
        locations={one.name: len(one.locations) for one in given},
        warning_details=_warnings(tx, given, now)
        + [late for one in given for late in created_too_late(one, now)],
    )


@service(OPERATE)
def update(tx: Connection, actor: Actor, request: Update) -> Updated:
    """Store new revisions, all or none, and say what each changes and from when."""
    given = request.definitions
    correct = Quarter.parse(request.correct, "correct") if request.correct else None
    check_acs_choice(given)
    check_ids(tx, given)
    check_acs_change(tx, given)
    # A dry run does all that an update does and then rolls back, so that the two cannot disagree.
    with tx.begin_nested() if request.dry_run else nullcontext() as savepoint:
        updated = definitions.update(tx, given, actor, correct, request.based_on, request.reason).updated
        if correct:
            infer_windows(tx, updated)
        now = db.now(tx)
        changes, warnings = describe_changes(tx, updated, now), _warnings(tx, given, now)
        warnings += disagreements(tx, updated)  # No refusal, so that campaigns can be corrected one by one.
        if savepoint:
            savepoint.rollback()
    return Updated(updated=updated, dry_run=request.dry_run, changes=changes, warning_details=warnings)


@service(READ)
def definition(tx: Connection, actor: Actor, request: DefinitionRequest) -> StoredDefinition:
    """Give a campaign's stored definition, by default that of its latest revision."""
    campaign = find_campaign(tx, request.campaign)
    number = request.revision or campaign.revision
    found = tx.execute(select(revisions).filter_by(campaign_id=campaign.id, revision=number)).first()
    if not found:
        raise Refusal("unknown_revision", campaign=campaign.name, revision=number, latest=campaign.revision)
    return StoredDefinition(
        campaign=campaign.name,
        revision=number,
        latest_revision=campaign.revision,
        created_at=found.created_at,
        corrects=found.corrects,
        definition=found.definition,
        toml=to_toml(found.definition),
    )


@service(OPERATE)
def retire(tx: Connection, actor: Actor, request: Named) -> Retirement:
    """Take a campaign out of lists, warnings and pools. Nothing is deleted."""
    return set_retired(tx, request.campaign, actor, retired=True)


@service(OPERATE)
def unretire(tx: Connection, actor: Actor, request: Named) -> Retirement:
    """Bring a retired campaign back."""
    return set_retired(tx, request.campaign, actor, retired=False)


@service(OPERATE)
def practice(tx: Connection, actor: Actor, request: Practice) -> Moved:
    """Run a copy of a definition now, without its schedule, and marked as practice for good."""
    original = request.definition or runnable_definition(tx, request.campaign or "")
    seconds = ceil(request.minutes * 60)
    # Speed tests are staggered over their slot, so a run shorter than a slot would end before they were due.
    speed_every = min(original.cadence.speed_every_seconds, seconds)
    cadence = original.cadence.model_dump() | {"window_seconds": seconds, "speed_every_seconds": speed_every}
    name = f"{practice_prefix(original.name)}{db.now(tx):%Y%m%d-%H%M%S}"
    by_id = {each.location_id: each for each in original.locations}
    if unknown := [each for each in request.locations or () if each not in by_id]:
        raise Refusal("practice_location_unknown", campaign=original.name, location=unknown[0])
    # The copy is a new campaign, which never had the locations that were replaced.
    locations = [
        by_id[each].model_dump(exclude={"replaces"}) for each in dict.fromkeys(request.locations or by_id)
    ]
    changes = {"name": name, "schedule": None, "cadence": cadence, "locations": locations}
    copy = parse(Definition, original.stored() | changes)
    check_acs_choice([copy])
    if latest_definitions(tx, [name]) or not definitions.create(tx, [copy], actor, practice=True).created:
        raise Refusal("practice_just_started", campaign=name)
    return requests.activate(tx, Activate(campaign=name), actor)


@service_without_transaction(READ)
def windows(actor: Actor, request: PreviewWindows) -> Listing[LocalWindow]:
    """Preview a definition's windows that end after an instant, by default now. Nothing is stored."""
    check_evening_hours(request.definition)
    timetable, local = request.definition.with_evening_windows().timetable, zone(request.definition.timezone)
    spans = islice(timetable.windows(request.after or datetime.now(UTC)), request.count)
    return Listing(
        items=[
            LocalWindow(starts_at=start.astimezone(local), ends_at=end.astimezone(local))
            for start, end in spans
        ]
    )


def practice_prefix(name: str) -> str:
    """Return how the names of a campaign's practice runs begin. Each name ends in the run's start time."""
    return f"{name[:75]}-practice-"


def runnable_definition(tx: Connection, name: str) -> Definition:
    """Read a campaign's latest definition. An archive is refused, as it has no devices to test."""
    if find_campaign(tx, name).state == "ARCHIVED":
        raise Refusal("archive_has_no_devices", campaign=name)
    return parse(Definition, latest_definitions(tx, [name])[name])


def _warnings(tx: Connection, given: Sequence[AnyDefinition], now: datetime) -> list[Notice]:
    """List what looks mistaken in definitions that have just been stored all the same."""
    names = [one.name for one in given]
    retired = select(campaigns.c.name).where(
        any_of(campaigns.c.name, names), campaigns.c.retired_at.is_not(None)
    )
    latest, warnings = latest_definitions(tx, names), []
    for one in given:
        warnings += [*tier_above_advertised(one), *shared_between_locations(one), *without_device(one)]
        warnings += off_the_evening(config_of(latest[one.name]), now)
        if looser := looser_rules(one):
            warnings.append(notice("looser_rules", campaign=one.name, profile=one.profile, rules=looser))
    warnings += routers_used_elsewhere(tx, given)
    return warnings + [notice("stored_but_retired", campaign=name) for name in tx.scalars(retired)]

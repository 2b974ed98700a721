"""Everyday changes to a campaign. Each gives a definition for `definitions.update` to preview or store.

An edit applies to the revision that its author saw. The update is `based_on` the same one, and so is refused
if somebody else has changed the campaign since.
"""

from typing import Any

from sqlalchemy import Connection

from fcc_models.actor import OPERATE, Actor
from fcc_models.api.base import Named, Response
from fcc_models.api.campaigns import Summary
from fcc_models.api.definitions import DefinitionRequest, Difference, RevisionNumber
from fcc_models.definition import AnyDefinition, ArchiveDefinition, Definition, Location, Targets, acs_name
from fcc_models.differences import differences
from fcc_models.fields import FiledId, Id, Name
from fcc_models.quarter import at_hour
from fcc_models.refusal import Refusal, parse
from fcc_models.schedule import WeekStart
from fcc_workers import db
from fcc_workers.acs import named
from fcc_workers.compliance import campaigns as choose
from fcc_workers.engine.retirement import RETIRABLE
from fcc_workers.files.definition_toml import stated_keys
from fcc_workers.services import definitions
from fcc_workers.services.service import service
from fcc_workers.services.status import find_campaign, summarise
from fcc_workers.web.views.drafts import with_week
from fcc_workers.web.views.proposals import Tier


class Editable(Response):
    summary: Summary
    definition: dict[str, Any]
    """The latest revision's definition."""
    changed_since: list[Difference]
    """What differs between the revision that was asked about and the latest."""
    quarters: list[str]
    """The quarters with results, which a correction can name."""
    retired: bool
    may_retire: bool
    acs_choices: list[str]


class Edit(Named):
    based_on: RevisionNumber


class SwapRouter(Edit):
    location: FiledId
    device: Id
    acs: Name | None = None  # By default, the location stays with its ACS.


class ReplaceSubscriber(Edit):
    location: FiledId  # The location of the subscriber who leaves.
    new: Location


class NewSample(Edit):
    locations: list[Location]


class CorrectTier(Edit, Tier):
    pass


class MoveWeek(Edit):
    week_of: WeekStart | None = None  # By default, the schedule stays.
    targets: Targets


@service(OPERATE, db.snapshot, audited=False)
def editable(tx: Connection, actor: Actor, request: DefinitionRequest) -> Editable:
    """Give a campaign as it is now, and what has changed since the revision that an editor started from."""
    campaign = find_campaign(tx, request.campaign)
    latest = _stored(tx, actor, campaign.name, campaign.revision)
    seen = _stored(tx, actor, campaign.name, request.revision) if request.revision else latest
    [revised] = choose.named(tx, [campaign.name])
    return Editable(
        summary=summarise(tx, campaign, db.now(tx)),
        definition=latest,
        changed_since=differences(seen, latest),
        quarters=[str(quarter) for quarter in choose.quarters_with_results(tx, revised)],
        retired=bool(campaign.retired_at),
        may_retire=campaign.state in RETIRABLE,
        acs_choices=named.choices(),
    )


@service(OPERATE, audited=False)
def swap_router(tx: Connection, actor: Actor, request: SwapRouter) -> Definition:
    """Give a location another device. It keeps its results."""
    keys = _live_keys(tx, actor, request)
    _give_device(keys, request.location, request.device, request.acs, "device")
    return parse(Definition, keys)


@service(OPERATE, audited=False)
def replace_subscriber(tx: Connection, actor: Actor, request: ReplaceSubscriber) -> Definition:
    """Put a new subscriber in a location's place. At a new address, the two locations count as one."""
    keys, new = _live_keys(tx, actor, request), request.new
    old = _give_device(keys, request.location, new.device, new.acs, "new.device")
    moves = new.location_id != request.location
    if moves and any(each["location_id"] == new.location_id for each in keys["locations"]):
        raise Refusal("location_in_sample", field="new.location_id", location=new.location_id)
    old.update(new.model_dump(exclude={"acs"}), replaces=request.location if moves else old.get("replaces"))
    return parse(Definition, keys)


@service(OPERATE, audited=False)
def new_sample(tx: Connection, actor: Actor, request: NewSample) -> Definition:
    """Put these locations in place of all the present ones.

    USAC's workbook has no column Replaces, so each location keeps the `replaces` that it had. Likewise, if
    the file names no ACS, a router stays with the one that it had.
    """
    if not request.locations:
        raise Refusal("no_group_chosen")
    keys, ids = _live_keys(tx, actor, request), {each.location_id for each in request.locations}
    replaced = {
        each["location_id"]: each.get("replaces")
        for each in keys["locations"]
        if each.get("replaces") not in ids
    }
    acs_of = {(each["location_id"], each.get("device", "")): each.get("acs") for each in keys["locations"]}
    names_an_acs = any(each.acs for each in request.locations)
    keys["locations"] = []
    for each in request.locations:
        acs = each.acs if names_an_acs else acs_of.get((each.location_id, each.device))
        replaces = each.replaces or replaced.get(each.location_id)
        keys["locations"].append(each.model_dump() | {"replaces": replaces, "acs": acs})
    return parse(Definition, keys)


@service(OPERATE, audited=False)
def correct_tier(tx: Connection, actor: Actor, request: CorrectTier) -> AnyDefinition:
    """Set the tier, study area, profile and time zone. Rules that the campaign does not state follow them."""
    keys = stated_keys(_stored(tx, actor, request.campaign, request.based_on))
    keys |= request.model_dump(include=set(Tier.model_fields))
    if "targets" in keys:
        return parse(Definition, keys)
    return parse(ArchiveDefinition, keys | {"locations": []})  # An archive's results give its locations.


@service(OPERATE, audited=False)
def move_week(tx: Connection, actor: Actor, request: MoveWeek) -> Definition:
    """Set the test server, and another week. A week that has begun stays beside it, as for a retest."""
    now, keys = db.now(tx), _live_keys(tx, actor, request)
    keys["targets"] = request.targets
    if request.week_of:
        with_week(keys, request.week_of, now)  # Refuses a week that cannot be tested.
        hour = parse(Definition, keys).rules.evening_from_hour
        weeks = keys.get("schedule", {}).get("week_of", ())
        begun = [first for first in weeks if at_hour(first, hour, keys["timezone"]) <= now]
        keys["schedule"] = {"week_of": sorted({*begun, request.week_of})}
    return parse(Definition, keys)


def _stored(tx: Connection, actor: Actor, name: str, revision: int) -> dict[str, Any]:
    request = DefinitionRequest(campaign=name, revision=revision)
    return definitions.definition.work(tx, actor, request).definition


def _live_keys(tx: Connection, actor: Actor, edit: Edit) -> dict[str, Any]:
    keys = stated_keys(_stored(tx, actor, edit.campaign, edit.based_on))
    if "targets" not in keys:
        raise Refusal("archive_has_no_devices", campaign=edit.campaign)
    return keys


def _give_device(
    keys: dict[str, Any], location_id: str, device: str, acs: str | None, field: str
) -> dict[str, Any]:
    """Set a location's device, and its ACS if one is given. Refuse a device that another location has."""
    by_id: dict[str, dict[str, Any]] = {each["location_id"]: each for each in keys["locations"]}
    if not (found := by_id.pop(location_id, None)):
        raise Refusal("location_not_in_sample", field="location", location=location_id)
    if not device:
        raise Refusal("missing", field=field)
    found["device"], of_campaign = device, acs_name(keys.get("acs"))
    if acs:
        found["acs"] = None if acs == of_campaign else acs
    its_acs = acs_name(of_campaign, found.get("acs"))
    for other in by_id.values():
        if (other.get("device"), acs_name(of_campaign, other.get("acs"))) == (device, its_acs):
            raise Refusal("router_in_use", field=field, location=other["location_id"])
    return found

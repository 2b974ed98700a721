"""What a sample or an earlier campaign suggests for new campaigns, before a person fills in the rest."""

from datetime import date, timedelta
from zlib import crc32

from pydantic import Field
from sqlalchemy import Connection, select

from fcc_models.actor import OPERATE, Actor
from fcc_models.api.base import Named, Response, Warned
from fcc_models.api.files import InspectSampleRequest, RowFault, SampleColumn, SampleGroup
from fcc_models.definition import AnyDefinition, Definition, Location, Targets
from fcc_models.fields import Id, Mbps, Strict, ZoneName
from fcc_models.profiles import Profile
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal, parse
from fcc_models.schedule import DAYS_IN_WEEK
from fcc_models.tables import locations, revisions
from fcc_models.us_zones import guess_zone
from fcc_workers import db
from fcc_workers.acs import named
from fcc_workers.compliance import campaigns as choose
from fcc_workers.services import definitions, files, selection
from fcc_workers.services.service import service
from fcc_workers.services.status import find_campaign

MAX_GROUPS = 100
WEEK = timedelta(days=DAYS_IN_WEEK)


class Tier(Strict):
    """What decides a campaign's obligation, and when its evenings are."""

    study_area: Id | None = None
    timezone: ZoneName
    profile: Profile = "fcc"
    download_mbps: Mbps
    upload_mbps: Mbps


class DraftGroup(Response):
    """Locations that can be one campaign."""

    key: str
    """Names the group's fields in a form. A mended file gives the same key, so what was typed is kept."""
    label: str
    suggested: dict[str, str | float | None]
    """The keys of `Tier`, as far as they are known. A copy also has the `acs` of its own original."""
    locations: list[Location]

    def agrees_with(self, campaign: AnyDefinition) -> bool:
        """Whether the campaign has the study area, tier and time zone that these rows state, if any."""
        return all(value in (None, getattr(campaign, key)) for key, value in self.suggested.items())


class Proposal(Warned):
    source: str
    """The sample's file name, or the name of the campaign that is copied."""
    copy_of: str | None = None
    columns: list[SampleColumn] = Field(default_factory=list)
    faults: list[RowFault] = Field(default_factory=list)
    more_faults: bool = False
    groups: list[DraftGroup]
    """Empty while a row is bad, because a campaign would then lack that location."""
    week_of: date
    targets: Targets | None
    acs_choices: list[str] = Field(default_factory=named.choices)


class SampleFor(InspectSampleRequest):
    campaign: Id | None = None  # The campaign whose sample this file is to replace, if any.


@service(OPERATE, audited=False)
def from_sample(tx: Connection, actor: Actor, request: SampleFor) -> Proposal:
    """Propose a campaign for each study area, tier and time zone of a sample, with the latest test server."""
    its_id = find_campaign(tx, request.campaign).id if request.campaign else None
    former = set(tx.scalars(select(locations.c.location_id).filter_by(campaign_id=its_id)))
    read, name = files.inspect_sample(actor, request, former), request.sample.name
    if len(read.groups) > MAX_GROUPS:
        raise Refusal("too_many_groups", file=name, count=len(read.groups), limit=MAX_GROUPS)
    targets = revisions.c.definition["targets"]
    latest = select(targets).where(revisions.c.definition.has_key("targets"))
    return Proposal(
        source=name,
        columns=read.columns,
        faults=read.faults,
        more_faults=read.more_faults,
        # A sample may mix groups here, because each group becomes a campaign.
        warning_details=[each for each in read.warning_details if each.code != "sample_mixes_groups"],
        groups=[] if read.faults else _groups(read.groups),
        week_of=_first_week(db.now(tx).date()),
        targets=tx.scalar(latest.order_by(revisions.c.created_at.desc()).limit(1)),
    )


@service(OPERATE, audited=False)
def from_campaign(tx: Connection, actor: Actor, request: Named) -> Proposal:
    """Propose the next quarter of a campaign's whole obligation. Replacements become ordinary locations."""
    original, earliest = original_of(tx, request.campaign), db.now(tx).date()
    if original.schedule and original.schedule.week_of:
        earliest = max(earliest, Quarter.of(max(original.schedule.week_of)).following.first_day)
    groups = [
        DraftGroup(
            key=each.name,
            label=f"The copy of {each.name}",
            suggested=each.model_dump(include={*Tier.model_fields, "acs"}),
            locations=[location.model_copy(update={"replaces": None}) for location in each.locations],
        )
        for each in _with_the_rest_of_its_sample(tx, original)
    ]
    return Proposal(
        source=original.name,
        copy_of=original.name,
        groups=groups,
        week_of=_first_week(earliest),
        targets=original.targets,
    )


def original_of(tx: Connection, name: str) -> Definition:
    if find_campaign(tx, name).practice:
        raise Refusal("practice_not_copied", campaign=name)
    return definitions.runnable_definition(tx, name)


def _groups(read: list[SampleGroup]) -> list[DraftGroup]:
    """Join the groups that only spell their tier or time zone differently, as in "Central" and "CST"."""
    groups: dict[str, DraftGroup] = {}
    for group in read:
        timezone = guess_zone(group.timezone or "")
        tier = (group.download_mbps, group.upload_mbps) if group.download_mbps else group.tier
        key = f"{crc32(repr((group.study_area, tier, timezone or group.timezone)).encode()):08x}"
        if key not in groups:
            label = " · ".join(filter(None, (group.study_area, group.tier, group.timezone)))
            suggested = group.model_dump(include={"study_area", "download_mbps", "upload_mbps"})
            groups[key] = DraftGroup(
                key=key,
                label=label or "The whole sample",
                suggested=suggested | {"timezone": timezone},
                locations=[],
            )
        groups[key].locations.extend(
            parse(Location, each.model_dump(exclude={"row"}, exclude_none=True)) for each in group.locations
        )
    return list(groups.values())


def _first_week(after: date) -> date:
    """Find the first Monday after this day whose week lies in one quarter."""
    monday = after + WEEK - timedelta(days=after.weekday())
    in_one_quarter = monday + WEEK <= Quarter.of(monday).following.first_day
    return monday if in_one_quarter else monday + WEEK


def _with_the_rest_of_its_sample(tx: Connection, original: Definition) -> list[Definition]:
    """Add the obligation's other campaigns of the same quarter, except retests of the same locations."""
    now, [campaign] = db.now(tx), choose.named(tx, [original.name])
    quarter = max(
        choose.quarters_with_windows(campaign, now) or [choose.default_quarter(tx, [campaign], now)]
    )
    found, listed = [original], {each.location_id for each in original.locations}
    for name in selection.of_campaigns(tx, [campaign], Period(quarter), now).terms.left_out:
        if find_campaign(tx, name).state != "ARCHIVED":
            other = original_of(tx, name)
            if not (theirs := {each.location_id for each in other.locations}) <= listed:
                found.append(other)
                listed |= theirs
    return found

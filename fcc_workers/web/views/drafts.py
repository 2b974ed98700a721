"""Draft campaigns from a sample or from an earlier campaign, for a person to complete and review.

A proposal holds what can be worked out. The person's choices turn it into a draft, whose definitions
`definitions.create` stores. Nothing is stored here, and these requests and responses are not public.
"""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Annotated, Any
from zlib import crc32

from pydantic import Field
from sqlalchemy import Connection, func, select

from fcc_models.actor import OPERATE, Actor
from fcc_models.api.base import Named, Response, Warned
from fcc_models.api.definitions import Definitions
from fcc_models.api.files import InspectSampleRequest, RowFault, SampleColumn, SampleGroup
from fcc_models.definition import DEFAULT_ACS, AnyDefinition, Definition, Location, Targets
from fcc_models.fields import Id, Mbps, Name, Strict, ZoneName
from fcc_models.notices import Notice, notice
from fcc_models.profiles import Profile
from fcc_models.quarter import Period, Quarter, at_hour
from fcc_models.refusal import Refusal, parse
from fcc_models.schedule import DAYS_IN_WEEK, EPOCH, Span, Timetable, WeekStart
from fcc_models.tables import campaigns, locations, revisions
from fcc_models.us_zones import guess_zone, short_name
from fcc_workers import db
from fcc_workers.acs import named
from fcc_workers.bulk import any_of
from fcc_workers.compliance import campaigns as choose
from fcc_workers.files.definition_toml import stated_keys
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
    """The keys of `Tier`, as far as they are known."""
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
    acs: str | None = None
    """The ACS of the campaign that is copied."""


class Choice(Tier):
    name: Name | None = None  # By default, one is made of the study area, tier and quarter.
    acs: Name | None = None
    locations: list[Location]


class DraftRequest(Strict):
    campaigns: Annotated[dict[str, Choice], Field(max_length=MAX_GROUPS)]  # By their group's key.
    week_of: WeekStart
    targets: Targets
    is_copy: bool = False  # If so, each key names the campaign whose own cadence and rules are kept.


class Drafted(Response):
    definition: Definition
    evenings: list[Span]


class Draft(Warned):
    campaigns: list[Drafted]
    quarter: str


@service(OPERATE, audited=False)
def from_sample(tx: Connection, actor: Actor, request: InspectSampleRequest) -> Proposal:
    """Propose a campaign for each study area, tier and time zone of a sample, with the latest test server."""
    read, name = files.inspect_sample(actor, request), request.sample.name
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
    original, earliest = _original(tx, request.campaign), db.now(tx).date()
    if original.schedule and original.schedule.week_of:
        earliest = max(earliest, Quarter.of(max(original.schedule.week_of)).following.first_day)
    groups = [
        DraftGroup(
            key=each.name,
            label=f"The copy of {each.name}",
            suggested=each.model_dump(include=set(Tier.model_fields)),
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
        acs=original.acs,
    )


@service(OPERATE, audited=False)
def draft(tx: Connection, actor: Actor, request: DraftRequest) -> Draft:
    """Make the definitions, list their evenings, and refuse whatever creating them would refuse."""
    if not request.campaigns:
        raise Refusal("every_group_left_out")
    now, quarter = db.now(tx), Quarter.of(request.week_of)
    drafted, warnings = list[Drafted](), list[Notice]()
    for key, name in _names(request, quarter).items():
        if name in (each.definition.name for each in drafted):
            raise Refusal("name_given_twice", field=f"campaigns.{key}.name", campaign=name)
        kept = stated_keys(_original(tx, key).stored()) if request.is_copy else {}
        chosen = dict(request.campaigns[key]) | {"name": name, "targets": request.targets}
        # The form offers no choice while there is one ACS, and a definition leaves the default unsaid.
        acs = chosen["acs"] or kept.get("acs")
        chosen["acs"] = None if acs == DEFAULT_ACS else acs
        definition = with_week(kept | chosen, request.week_of, now)
        warnings += _try_creating(tx, actor, key, definition)
        evenings = list(definition.with_evening_windows().timetable.windows(EPOCH))
        if begun := sum(evening.starts_at < now for evening in evenings):
            warnings.append(notice("evenings_begun", campaign=name, evenings=begun))
        warnings += _tested_already(tx, definition, quarter)
        drafted.append(Drafted(definition=definition, evenings=evenings))
    return Draft(campaigns=drafted, quarter=str(quarter), warning_details=warnings)


def with_week(keys: dict[str, Any], week_of: date, now: datetime) -> Definition:
    """Make a definition that tests this week. Refuse a week that is over."""
    definition = parse(Definition, keys | {"schedule": {"week_of": week_of}})
    if not definition.with_evening_windows().timetable.window_after(now):
        raise Refusal("week_is_over", field="week_of", week=week_of)
    return definition


def _with_the_rest_of_its_sample(tx: Connection, original: Definition) -> list[Definition]:
    """Add the obligation's other campaigns of the same quarter, but for a retest of the same locations."""
    now, [campaign] = db.now(tx), choose.named(tx, [original.name])
    quarter = max(
        choose.quarters_with_windows(campaign, now) or [choose.default_quarter(tx, [campaign], now)]
    )
    found, listed = [original], {each.location_id for each in original.locations}
    for name in selection.of_campaigns(tx, [campaign], Period(quarter), now).terms.left_out:
        if find_campaign(tx, name).state != "ARCHIVED":
            other = _original(tx, name)
            if not (theirs := {each.location_id for each in other.locations}) <= listed:
                found.append(other)
                listed |= theirs
    return found


def _original(tx: Connection, name: str) -> Definition:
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
                label=label or ("Rows that state no group" if read[1:] else "The whole sample"),
                suggested=suggested | {"timezone": timezone},
                locations=[],
            )
        groups[key].locations.extend(
            parse(Location, each.model_dump(exclude={"row"})) for each in group.locations
        )
    return list(groups.values())


def _first_week(after: date) -> date:
    """Find the first Monday after this day whose week lies in one quarter."""
    monday = after + WEEK - timedelta(days=after.weekday())
    in_one_quarter = monday + WEEK <= Quarter.of(monday).following.first_day
    return monday if in_one_quarter else monday + WEEK


def _names(request: DraftRequest, quarter: Quarter) -> dict[str, str]:
    """Make the missing names, such as 411001-25-3-central-2027q1. A copy is named after its original."""
    names, used = {}, Counter[str]()
    for key, choice in request.campaigns.items():
        tier = f"{choice.download_mbps:g}-{choice.upload_mbps:g}"
        stem = f"{choice.study_area or 'tier'}-{tier}-{short_name(choice.timezone)}".lower()
        if request.is_copy:
            stem = re.sub(r"(?i)[._-]?\d{4}-?q[1-4]", "", key)
        made = f"{re.sub(r'[^A-Za-z0-9._-]+', '-', stem)[:85]}-{str(quarter).lower()}".lstrip("-")
        used[made] += not choice.name
        names[key] = choice.name or (made if used[made] == 1 else f"{made}-{used[made]}")
    return names


def _try_creating(tx: Connection, actor: Actor, key: str, definition: Definition) -> list[Notice]:
    """Create the campaign and roll back, so that a review and the real thing cannot disagree."""
    with tx.begin_nested() as savepoint:
        try:
            created = definitions.create.work(tx, actor, Definitions(definitions=[definition]))
        except Refusal as refusal:
            if refusal.notice.code == "name_taken":
                raise Refusal("name_taken", field=f"campaigns.{key}.name", campaign=definition.name) from None
            raise
        savepoint.rollback()
    if created.created:
        return created.warning_details
    return [*created.warning_details, notice("exists_just_like_this", campaign=definition.name)]


def _tested_already(tx: Connection, definition: Definition, quarter: Quarter) -> Iterator[Notice]:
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

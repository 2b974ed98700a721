"""Turn a proposal and a person's choices into definitions to review. `definitions.create` stores them."""

import re
from collections import Counter
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection

from fcc_models.actor import OPERATE, Actor
from fcc_models.api.base import Response, Warned
from fcc_models.api.definitions import Definitions
from fcc_models.definition import DEFAULT_ACS, Definition, Location, Targets
from fcc_models.fields import Name, Strict
from fcc_models.notices import Notice, notice
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal, parse
from fcc_models.schedule import EPOCH, Span, WeekStart
from fcc_models.us_zones import short_name
from fcc_workers import db
from fcc_workers.files.definition_toml import stated_keys
from fcc_workers.services import definitions
from fcc_workers.services.samples import tested_already
from fcc_workers.services.service import service
from fcc_workers.web.views.proposals import MAX_GROUPS, Tier, original_of


class Choice(Tier):
    name: Name | None = None  # By default, one is made of the study area, tier and quarter.
    acs: Name | None = None
    locations: list[Location]


class DraftRequest(Strict):
    campaigns: Annotated[dict[str, Choice], Field(max_length=MAX_GROUPS)]  # By their group's key.
    week_of: WeekStart
    targets: Targets
    is_copy: bool = False  # If so, each key of `campaigns` names a campaign whose cadence and rules are kept.


class Drafted(Response):
    definition: Definition
    evenings: list[Span]


class Draft(Warned):
    campaigns: list[Drafted]
    quarter: str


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
        kept = stated_keys(original_of(tx, key).stored()) if request.is_copy else {}
        chosen = dict(request.campaigns[key]) | {"name": name, "targets": request.targets}
        if chosen["acs"] == DEFAULT_ACS:  # A definition leaves the default unsaid.
            chosen["acs"] = None
        definition = with_week(kept | chosen, request.week_of, now)
        warnings += _try_creating(tx, actor, key, definition)
        evenings = list(definition.with_evening_windows().timetable.windows(EPOCH))
        if begun := sum(evening.starts_at < now for evening in evenings):
            warnings.append(notice("evenings_begun", campaign=name, evenings=begun))
        warnings += tested_already(tx, definition, quarter)
        drafted.append(Drafted(definition=definition, evenings=evenings))
    return Draft(campaigns=drafted, quarter=str(quarter), warning_details=warnings)


def with_week(keys: dict[str, Any], week_of: date, now: datetime) -> Definition:
    """Make a definition that tests this week. Refuse a week that is over."""
    definition = parse(Definition, keys | {"schedule": {"week_of": week_of}})
    if not definition.with_evening_windows().timetable.window_after(now):
        raise Refusal("week_is_over", field="week_of", week=week_of)
    return definition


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

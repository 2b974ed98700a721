"""Turn what a user selects, campaigns by name or a study area, into the groups that are judged together."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from fcc_models.api.verdicts import Selection
from fcc_models.quarter import Period
from fcc_models.refusal import Refusal
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance import obligations
from fcc_workers.compliance.quarter import CampaignQuarter, campaign_quarter
from fcc_workers.compliance.summary import Member


class Group(NamedTuple):
    members: Sequence[CampaignQuarter]
    warnings: Sequence[str]


def groups(tx: Connection, selection: Selection, period: Period | None, now: datetime) -> list[Group]:
    """Names give one group of exactly those campaigns, and a study area gives one for each obligation.

    The period is by default the latest quarter with results. A study area's simulated campaigns and
    rehearsals are given only if it has no real ones.
    """
    area = selection.study_area
    campaigns = obligations.poolable(tx, area) if area else choose.named(tx, selection.campaigns)
    in_use = [campaign for campaign in campaigns if not (area and campaign.retired)]
    period = period or Period(choose.default_quarter(tx, in_use or campaigns, now))
    if not area:
        members = [campaign_quarter(tx, campaign, period, now) for campaign in campaigns]
        return [Group(members, mixed_study_areas(members))]
    pools = [
        pool for pool in obligations.pools(tx, campaigns, period, now) if pool.obligation.study_area == area
    ]
    if not pools:
        raise Refusal(
            "invalid", f"the study area {area!r} has no campaign with windows or results in {period}"
        )
    real = [pool for pool in pools if pool.obligation.real]
    return [Group(pool.members, pool.warnings) for pool in real or pools]


def one_group(tx: Connection, selection: Selection, period: Period | None, now: datetime) -> Group:
    """Give the one group that is selected. If a study area has several obligations, ask which is meant."""
    found = groups(tx, selection, period, now)
    if found[1:]:
        choices = "; ".join(_describe(group) for group in found)
        several = (
            f"the study area {selection.study_area!r} has {len(found)} obligations, each filed by itself"
        )
        raise Refusal("invalid", f"{several}. Which one? Name its campaigns ({choices})")
    return found[0]


def left_out(tx: Connection, group: Group, now: datetime) -> list[str]:
    """Name the campaigns that USAC judges together with these, and that the selection lacks."""
    first, named = group.members[0], {each.name for each in group.members}
    if first.practice or not (area := first.study_area):
        return []
    for pool in obligations.pools(tx, obligations.poolable(tx, area), first.period, now):
        if first.name in (pooled := [each.name for each in pool.members]):
            return [name for name in pooled if name not in named]
    return []


def _describe(group: Group) -> str:
    config, names = group.members[0].config, " ".join(each.name for each in group.members)
    return f"{config.download_mbps:g}/{config.upload_mbps:g} {config.profile}: {names}"


def mixed_study_areas(members: Sequence[CampaignQuarter | Member]) -> list[str]:
    """Warn if named campaigns differ in study area, from each other or from one quarter to the next."""
    if len({each.study_area for each in members}) < 2:
        return []
    listed = ", ".join(dict.fromkeys(f"{each.name} ({each.study_area or 'none'})" for each in members))
    return [f"These campaigns are of different study areas, which USAC judges apart: {listed}."]

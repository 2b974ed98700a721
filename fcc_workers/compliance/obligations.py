"""Obligations: which campaigns are judged and filed together.

An obligation is a study area, a tier and a profile. A campaign without a study area is one by itself.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from fcc_models.profiles import Profile
from fcc_models.quarter import Period
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns, results
from fcc_workers.bulk import any_of
from fcc_workers.compliance import inputs
from fcc_workers.compliance.campaigns import JudgedCampaign, load, possibly_in
from fcc_workers.compliance.quarter import CampaignQuarter, campaign_quarter

SortKey = tuple[bool, float, float, Profile, bool, bool]


class Obligation(NamedTuple):
    """Campaigns are pooled only if all of this is equal."""

    study_area: str | None
    lone_campaign: str | None  # The campaign's name, where it has no study area.
    download_mbps: float
    upload_mbps: float
    profile: Profile
    simulated: bool
    rehearsal: bool

    @property
    def real(self) -> bool:
        return not (self.simulated or self.rehearsal)

    @property
    def sort_key(self) -> SortKey:
        """What orders the obligations of one study area, real ones first."""
        return not self.real, *self[2:]


@dataclass(frozen=True)
class Pool:
    """An obligation's campaigns that have windows or results in one period."""

    obligation: Obligation
    members: Sequence[CampaignQuarter]
    warnings: Sequence[str]  # Each names a campaign that is left out, and says why.


def poolable(tx: Connection, study_area: str) -> list[JudgedCampaign]:
    """Load the campaigns that a study area has ever had, but for practice runs. Refuse one that has none."""
    if found := inputs.scopes(tx, study_area):
        return load(tx, any_of(campaigns.c.id, found[0].ids))
    raise Refusal("not_found", f"no campaign has the study area {study_area!r}")


def pools(tx: Connection, candidates: Sequence[JudgedCampaign], period: Period, now: datetime) -> list[Pool]:
    """Sort campaigns into their obligations for a period. Real ones come first, and retired ones in none."""
    alike: dict[Obligation, list[tuple[Obligation, CampaignQuarter]]] = defaultdict(list)
    for campaign in possibly_in(tx, candidates, period):
        try:
            quarter = campaign_quarter(tx, campaign, period, now)
        except Refusal:
            if campaign.retired:  # It is read only for a warning, which must not cost the others' verdicts.
                continue
            raise
        if quarter.has_windows_or_results:
            obligation = _obligation(tx, quarter)
            alike[obligation._replace(simulated=False, rehearsal=False)].append((obligation, quarter))
    found = [pool for group in alike.values() for pool in _split(group)]
    if period.week_of:
        of_quarter = pools(tx, candidates, Period(period.quarter), now)
        found = [replace(pool, warnings=[*pool.warnings, *_absent(pool, of_quarter)]) for pool in found]
    return sorted(found, key=lambda pool: pool.obligation.sort_key)


def _obligation(tx: Connection, quarter: CampaignQuarter) -> Obligation:
    config, study_area = quarter.config, quarter.study_area
    simulated = quarter.simulated
    if not quarter.measured:  # A quarter without results will be of the same kind as the campaign's others.
        first = select(results.c.simulated).filter_by(campaign_id=quarter.id).order_by(*results.primary_key)
        simulated = bool(tx.scalar(first.limit(1)))
    lone = None if study_area else quarter.name
    tier = config.download_mbps, config.upload_mbps
    return Obligation(study_area, lone, *tier, config.profile, simulated, quarter.rehearsal)


def _split(group: Sequence[tuple[Obligation, CampaignQuarter]]) -> Iterator[Pool]:
    """Divide the campaigns of one study area, tier and profile into those that can be judged together."""
    members: dict[tuple[Obligation, str], list[CampaignQuarter]] = defaultdict(list)
    for obligation, quarter in group:
        if not quarter.campaign.retired:
            members[obligation, quarter.config.rules.model_dump_json()].append(quarter)
    for (obligation, _), alike in members.items():
        # A stray result of another quarter's campaign must not keep this quarter's week incomplete.
        pooled = [quarter for quarter in alike if quarter.windows] or alike
        names = {quarter.name for quarter in pooled}
        warnings = [
            f"{quarter.name} has results in {quarter.period}, but is left out:"
            f" {_why(obligation, theirs, quarter)}."
            for theirs, quarter in group
            if quarter.measured and quarter.name not in names
        ]
        yield Pool(obligation, pooled, warnings)


def _absent(week: Pool, of_quarter: Sequence[Pool]) -> Iterator[str]:
    """Name the obligation's campaigns with locations that the quarter has, but this week of it lacks."""
    tested = {location for member in week.members for location in member.locations}
    for each in (each for pool in of_quarter if pool.obligation == week.obligation for each in pool.members):
        if absent := each.locations - tested:
            theirs = f"the locations that {each.name} has in {each.period}"
            yield f"This week leaves out {len(absent):,} of {theirs}."


def _why(ours: Obligation, theirs: Obligation, quarter: CampaignQuarter) -> str:
    """Say why a campaign is not in a pool of its own study area, tier and profile."""
    if quarter.campaign.retired:
        return "it is retired"
    if theirs.simulated != ours.simulated:
        return "they are simulated" if theirs.simulated else "they are real"
    if theirs.rehearsal != ours.rehearsal:
        return "it is a rehearsal" if theirs.rehearsal else "it is no rehearsal"
    return "its rules differ" if quarter.windows else "it has no window there"

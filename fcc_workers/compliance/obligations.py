"""An obligation is a study area, a tier and a profile. Its campaigns are judged and filed together.

A campaign without a study area is an obligation by itself. `engine/enrolment.py` stores both kinds.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from fcc_models.fields import tier_text, zone
from fcc_models.notices import Notice, notice
from fcc_models.profiles import Profile
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns, members, obligations, result_counts
from fcc_models.terms import Terms
from fcc_workers.bulk import any_of
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance.campaigns import JudgedCampaign
from fcc_workers.compliance.filings import CERTIFICATIONS
from fcc_workers.compliance.quarter import CampaignQuarter, campaign_quarter

ORDER = obligations.c["owner", "download_mbps", "upload_mbps", "profile"]


class Obligation(NamedTuple):
    """A row of `obligations`."""

    id: int
    owner: str
    study_area: str | None
    download_mbps: float
    upload_mbps: float
    profile: Profile
    timezone: str
    sample_sizes: Mapping[str, int]
    last_quarter: str | None
    pre_testing_until: str | None
    waiver: str | None
    let_off_until: str | None

    def __str__(self) -> str:
        return f"{self.owner.partition(' ')[2]}, {self.tier} {self.profile}"

    @property
    def tier(self) -> str:
        return tier_text(self.download_mbps, self.upload_mbps)

    def stated_size(self, quarter: Quarter) -> int | None:
        begun = [first for first in self.sample_sizes if first <= str(quarter)]
        return self.sample_sizes[max(begun)] if begun else None

    def is_pre_testing(self, quarter: Quarter) -> bool:
        return str(quarter) <= (self.pre_testing_until or "")

    def has_ended_by(self, quarter: Quarter) -> bool:
        return self.last_quarter is not None and self.last_quarter < str(quarter)


class Enrolled(NamedTuple):
    campaign: JudgedCampaign
    revisions: Sequence[int]  # Those that are in the obligation.

    @property
    def is_current(self) -> bool:
        """Whether the campaign has neither been retired, nor moved to another obligation by an update."""
        return not self.campaign.retired and len(self.campaign.revisions) in self.revisions


def load(tx: Connection, which: ColumnElement[bool], limit: int | None = None) -> list[Obligation]:
    """Read the obligations that meet a condition: study areas in order, and then lone campaigns."""
    return [
        Obligation(*row) for row in tx.execute(select(obligations).where(which).order_by(*ORDER).limit(limit))
    ]


def of_campaigns(tx: Connection, ids: Iterable[int], *, or_certified: bool = False) -> list[Obligation]:
    """Find these campaigns' obligations. `or_certified` adds former ones with a certified quarter."""
    belongs = members.c.revisions != []
    if or_certified:
        belongs |= members.c.obligation_id.in_(select(CERTIFICATIONS.c.obligation_id))
    theirs = select(members.c.obligation_id).where(any_of(members.c.campaign_id, ids), belongs)
    return load(tx, obligations.c.id.in_(theirs))


def of_quarter(tx: Connection, quarter: CampaignQuarter) -> Obligation | None:
    """Find the obligation that a campaign's quarter belongs to. A practice run's belongs to none."""
    judging = members.c.revisions.contains([quarter.judged_by.number])
    its_own = select(members.c.obligation_id).where(members.c.campaign_id == quarter.id, judging)
    return None if quarter.practice else next(iter(load(tx, obligations.c.id.in_(its_own))), None)


def enrolled(tx: Connection, obligation: Obligation) -> list[Enrolled]:
    """Load the obligation's campaigns, the retired ones too, in the order of their names."""
    rows = tx.execute(select(*members.c["campaign_id", "revisions"]).filter_by(obligation_id=obligation.id))
    revisions = {campaign: numbers for campaign, numbers in rows if numbers}
    found = choose.load(tx, any_of(campaigns.c.id, revisions) & ~campaigns.c.practice)
    return [Enrolled(campaign, revisions[campaign.id]) for campaign in found]


def present_year(tx: Connection, now: datetime) -> int:
    """The carrier's year, which lasts until it has ended in the time zone of every obligation."""
    zones = tx.scalars(select(obligations.c.timezone).distinct())
    return min((now.astimezone(zone(name)).year for name in zones), default=now.year)


def pool(
    tx: Connection, candidates: Sequence[Enrolled], period: Period, terms: Terms, now: datetime
) -> tuple[list[CampaignQuarter], list[Notice]]:
    """Choose the campaigns that are judged together, and name those with results that are left out.

    Real campaigns displace rehearsals and simulated ones. Campaigns with windows displace those with only a
    stray result, such as a late one of the quarter before.
    """
    revisions = {each.campaign.id: each.revisions for each in candidates}
    found, refusals = [], []
    for campaign in choose.possibly_in(tx, [each.campaign for each in candidates], period):
        try:
            quarter = campaign_quarter(tx, campaign, period, now)
        except Refusal as refusal:
            if not campaign.retired:
                refusals.append((campaign, refusal))
            continue
        if quarter.has_windows_or_results and quarter.judged_by.number in revisions[campaign.id]:
            flaws = is_simulated(tx, quarter), terms.is_rehearsal(quarter.config), not quarter.windows
            found.append((_Flaws(campaign.retired, *flaws), quarter))
    fewest = min((flaws for flaws, _ in found if not flaws.retired), default=None)
    for campaign, unjudged in refusals:  # A forgotten rehearsal must not cost the others their verdict.
        if not (fewest and all(terms.is_rehearsal(each.config) for each in campaign.revisions)):
            raise unjudged
    warnings = [
        notice("campaign_left_out", name=quarter.name, period=period, why=notice(flaws.beyond(fewest)))
        for flaws, quarter in found
        if fewest and flaws != fewest and quarter.measured
    ]
    return [quarter for flaws, quarter in found if flaws == fewest], warnings


class _Flaws(NamedTuple):
    """Why a campaign might be left out of its obligation's verdict, the weightiest reason first."""

    retired: bool
    simulated: bool
    rehearsal: bool
    without_windows: bool

    def beyond(self, fewest: "_Flaws") -> str:
        """Give the code of the notice for the first flaw that the chosen campaigns do not share."""
        name = next(name for name in self._fields if getattr(self, name) != getattr(fewest, name))
        return f"left_out_as_{name}"


def is_simulated(tx: Connection, quarter: CampaignQuarter) -> bool:
    """A quarter without results is taken to be simulated if any other result of the campaign is."""
    if quarter.measured:
        return quarter.simulated
    return bool(
        tx.scalar(select(select(result_counts).filter_by(campaign_id=quarter.id, simulated=True).exists()))
    )

"""Turn what a user selects, campaigns by name or a study area, into obligations and subjects of verdicts."""

from collections.abc import Callable, Sequence
from datetime import datetime

from sqlalchemy import Connection

from fcc_models.api.selection import Selection, speeds
from fcc_models.notices import Notice, notice
from fcc_models.profiles import SMALLEST_SAMPLE
from fcc_models.quarter import Period
from fcc_models.refusal import Refusal
from fcc_models.tables import obligations as stored
from fcc_models.terms import Terms
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance import obligations
from fcc_workers.compliance.campaigns import JudgedCampaign
from fcc_workers.compliance.ledger import Ledger, Subject, ledger, ledgers
from fcc_workers.compliance.obligations import Obligation
from fcc_workers.compliance.quarter import CampaignQuarter, campaign_quarter


def fitting(tx: Connection, selection: Selection, *, or_certified: bool = False) -> list[Obligation]:
    """List the obligations of the study area or of the named campaigns, of any tier and profile asked for."""
    if selection.study_area:
        found = obligations.load(tx, stored.c.owner == f"area {selection.study_area}")
        if not found:
            raise Refusal("unknown_study_area", study_area=selection.study_area)
    else:
        real = [each.id for each in choose.named(tx, selection.campaigns) if not each.practice]
        found = obligations.of_campaigns(tx, real, or_certified=or_certified)
    chosen = [
        each
        for each in found
        if selection.profile in (None, each.profile)
        and (not selection.tier or speeds(selection.tier) == (each.download_mbps, each.upload_mbps))
    ]
    if found and not chosen:
        raise Refusal("no_such_obligation", choices=[f"({each})" for each in found])
    return chosen


def one_ledger(
    tx: Connection, selection: Selection, year: int, now: datetime, prefer: Callable[[Ledger], object] = bool
) -> Ledger:
    """Open the ledger of the one obligation that is meant.

    If several fit, a study area's rehearsals give way. Then those that `prefer` accepts go first, and then
    those that still have a campaign.
    """
    if practice := [each.name for each in choose.named(tx, selection.campaigns) if each.practice]:
        raise Refusal("practice_is_not_filed", name=practice[0])
    found = ledgers(tx, fitting(tx, selection, or_certified=True), year, now)
    named = selection.campaigns
    for wanted in (
        lambda each: named or not _only_rehearses(each),
        prefer,
        lambda each: _has_current_campaign(each, named),
        lambda each: each.campaigns,
    ):
        if found[1:]:
            found = [each for each in found if wanted(each)] or found
    if found[1:]:
        raise _which_one(found)
    return found[0]


def subjects(tx: Connection, selection: Selection, period: Period | None, now: datetime) -> list[Subject]:
    """Names give one subject of exactly those campaigns, and a study area gives one for each obligation.

    The period is by default the latest quarter with results. A study area's simulated obligations and
    rehearsals are given only if it has no others.
    """
    found = fitting(tx, selection)
    if not selection.study_area:
        named = choose.named(tx, selection.campaigns)
        period = period or Period(choose.default_quarter(tx, named, now))
        return [of_campaigns(tx, named, period, now)]
    if not period:
        every = [each.campaign for one in found for each in obligations.enrolled(tx, one)]
        in_use = [campaign for campaign in every if not campaign.retired] or every
        if not in_use:
            raise Refusal("unknown_study_area", study_area=selection.study_area)
        period = Period(choose.default_quarter(tx, in_use, now))
    every_ledger = ledgers(tx, found, period.quarter.year, now)
    # The obligations of rehearsals alone go last, as an endless one may have too many windows to judge.
    for some in ([each for each in every_ledger if not _only_rehearses(each)], every_ledger):
        if wholes := [subject for each in some if (subject := each.whole(period)).quarters]:
            return [each for each in wholes if not each.quarters[0].simulated] or wholes
    raise Refusal("study_area_has_nothing", study_area=selection.study_area, period=str(period))


def one_subject(tx: Connection, selection: Selection, period: Period | None, now: datetime) -> Subject:
    """Give the one subject that is selected. If a study area has several obligations, ask which is meant."""
    found = subjects(tx, selection, period, now)
    if found[1:]:
        raise _which_one([subject.ledger for subject in found if subject.ledger])
    return found[0]


def of_campaigns(
    tx: Connection, campaigns: Sequence[JudgedCampaign], period: Period, now: datetime
) -> Subject:
    """Select exactly these campaigns, which may be a part of an obligation, or of several."""
    quarters = [campaign_quarter(tx, campaign, period, now) for campaign in campaigns]
    theirs = [obligations.of_quarter(tx, quarter) for quarter in quarters]
    if theirs[0] and all(each == theirs[0] for each in theirs):
        own = ledger(tx, theirs[0], period.quarter.year, now)
        terms, ids = own.terms(period.quarter), {quarter.id for quarter in quarters}
        others = [each.campaign for each in own.campaigns if each.campaign.id not in ids]
        pool = own.whole(period).quarters if others and choose.possibly_in(tx, others, period) else []
        left_out = tuple(each.name for each in pool if each.id not in ids)
        return Subject(quarters, [], terms._replace(left_out=left_out), own)
    waivers = [each.waiver if each else None for each in theirs]
    terms = Terms(SMALLEST_SAMPLE, waivers[0] if all(waivers) else None)
    return Subject(quarters, mixed_study_areas(quarters), terms, None)


def mixed_study_areas(quarters: Sequence[CampaignQuarter]) -> list[Notice]:
    """Warn if named campaigns differ in study area, from each other or from one quarter to the next."""
    if len({each.study_area for each in quarters}) < 2:
        return []
    listed = dict.fromkeys(f"{each.name} ({each.study_area or 'none'})" for each in quarters)
    return [notice("mixed_study_areas", campaigns=list(listed))]


def _only_rehearses(of: Ledger) -> bool:
    return all(each.campaign.only_rehearses for each in of.campaigns)


def _has_current_campaign(of: Ledger, names: Sequence[str]) -> bool:
    return any(each.is_current and (not names or each.campaign.name in names) for each in of.campaigns)


def _which_one(found: Sequence[Ledger]) -> Refusal:
    choices = [f"({each.obligation})" for each in found]
    return Refusal("several_obligations", count=len(found), choices=choices)

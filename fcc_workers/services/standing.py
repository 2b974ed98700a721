"""How a carrier stands over a year."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from sqlalchemy import ColumnElement, Connection, true

from fcc_models.actor import READ, Actor
from fcc_models.api.base import Listing
from fcc_models.api.selection import Selection
from fcc_models.api.standing import Judged, Standing, StandingRequest, YearResponse
from fcc_models.notices import Notice, notice
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.tables import obligations as stored
from fcc_models.year import Year
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance.campaigns import JudgedCampaign
from fcc_workers.compliance.obligations import present_year
from fcc_workers.compliance.quarter import campaign_quarter
from fcc_workers.compliance.summary import summarize
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.compliance.year import quarter_standing, year_response, years
from fcc_workers.reporting import year as words
from fcc_workers.services import selection
from fcc_workers.services.paging import Cursors
from fcc_workers.services.service import service


@service(READ, db.snapshot)
def standing(tx: Connection, actor: Actor, request: StandingRequest) -> Listing[Standing]:
    """List every obligation with its quarters' verdicts and filings, and its year's verdict."""
    now, cursors = db.now(tx), Cursors({"obligation": int}, request)
    which: ColumnElement[bool] = true()
    if request.study_area:
        area = selection.fitting(tx, Selection(study_area=request.study_area))
        which = any_of(stored.c.id, (each.id for each in area))
    after = next(iter(cursors.last_given()), None)
    found = years(tx, request.year or present_year(tx, now), now, which, after=after, recent=request.recent)
    later = ((obligation, year) for obligation, year in found if year)
    page = list(islice(later, request.limit))
    following = cursors.dump([page[-1][0].id]) if next(later, None) else None
    return Listing(items=[as_standing(year) for _, year in page], next=following)


def as_standing(year: YearResponse) -> Standing:
    return Standing.model_validate(dict(year) | {"year": Judged.model_validate(year)})


def judge_year(tx: Connection, selected: Selection, number: int) -> list[YearResponse]:
    """Give the year of each obligation that is selected. Names that are not all of one are judged alone."""
    now, fitting = db.now(tx), selection.fitting(tx, selected)
    whole = [
        year for _, year in years(tx, number, now, any_of(stored.c.id, (each.id for each in fitting))) if year
    ]
    if selected.study_area:
        whole = [year for year in whole if not (year.simulated or year.rehearsal)] or whole
        if not whole:
            raise Refusal("study_area_has_nothing", study_area=selected.study_area, period=number)
        return whole
    named = choose.named(tx, selected.campaigns)
    names, in_whole = {each.name for each in named}, {name for year in whole for name in year.campaigns}
    one_owner = len({year.study_area or year.campaign for year in whole}) == 1
    adds_others = any(each.practice or each.retired for each in named if each.name not in in_whole)
    if one_owner and in_whole <= names and not adds_others:
        return whole
    parts = [
        notice("part_of_year", obligation=words.obligation(year), year=number, verdict=words.standing(year))
        for year in whole
        if not set(year.campaigns) <= names
    ]
    return _years_of(tx, named, number, now, parts)


def _years_of(
    tx: Connection, campaigns: Sequence[JudgedCampaign], number: int, now: datetime, parts: Sequence[Notice]
) -> list[YearResponse]:
    """Judge exactly these campaigns afresh. Quarters that differ in tier or profile make a year each."""
    by_tier: dict[object, dict[Quarter, Verdict]] = defaultdict(dict)
    for period in map(Period, Quarter.all_of(number)):
        candidates = choose.possibly_in(tx, campaigns, period)
        if present := [
            each for each in candidates if campaign_quarter(tx, each, period, now).has_windows_or_results
        ]:
            verdict = selection.of_campaigns(tx, present, period, now).judge(tx, now)
            config = verdict.config
            by_tier[config.download_mbps, config.upload_mbps, config.profile][period.quarter] = verdict
    if not by_tier:
        raise Refusal("campaigns_have_nothing", names=[each.name for each in campaigns], year=number)

    found = []
    for verdicts in by_tier.values():
        summaries = {quarter: summarize(tx, verdict) for quarter, verdict in verdicts.items()}
        config, quarters = verdicts[max(verdicts)].config, Quarter.all_of(number)
        members = [each for verdict in verdicts.values() for each in verdict.campaigns]
        mixed = selection.mixed_study_areas(members)
        present_quarter = Quarter.at(now, config.timezone)
        withholds = not verdicts[max(verdicts)].terms.pre_testing
        # Support is withheld from a whole obligation, so a part has no level.
        rules = config.rules.model_copy(update={"levels": []}) if parts else config.rules
        year = Year(summaries, quarters, present_quarter, config.profile, rules, withholds=withholds)
        standings = [quarter_standing(quarter, summaries.get(quarter)) for quarter in quarters]
        area = None if mixed else members[0].study_area
        found.append(year_response(year, area, config, standings, [*parts, *mixed]))
    return found

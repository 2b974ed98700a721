"""How a carrier stands over a year, and how far each quarter's filing has got."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from math import ceil

from sqlalchemy import Connection

from fcc_models.actor import OPERATE, READ, Actor
from fcc_models.api.base import Listing
from fcc_models.api.standing import (
    Certified,
    FilingRecord,
    FilingRequest,
    Judged,
    QuarterStanding,
    Standing,
    StandingRequest,
    YearResponse,
    YearStandard,
)
from fcc_models.api.verdicts import GradeFigures, Selection
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.reports import Kind
from fcc_models.verdict import shown
from fcc_models.year import QUARTERS_NEEDED, Year
from fcc_workers import db
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance import filings
from fcc_workers.compliance import year as years
from fcc_workers.compliance.quarter import CampaignQuarter, results_in_quarter
from fcc_workers.compliance.response import grade_fields
from fcc_workers.compliance.summary import QuarterSummary
from fcc_workers.compliance.year import Rank, YearVerdict
from fcc_workers.services import selection
from fcc_workers.services.paging import Cursors
from fcc_workers.services.service import service


@service(READ, db.snapshot)
def standing(tx: Connection, actor: Actor, request: StandingRequest) -> Listing[Standing]:
    """List every obligation with its quarters' verdicts and filings, and its year's verdict."""
    now, cursors = db.now(tx), Cursors({"scope": str, "rank": Rank}, request)
    last = cursors.last_given()
    year, since = request.year or now.year, last[0] if last else ""
    scopes = years.by_scope(tx, year, now, request.study_area, recent=request.recent, since=since)
    later = (
        ([each.scope, rank], verdict)
        for each in scopes
        for rank, verdict in each.judged().items()
        if [each.scope, rank] > last
    )
    page = list(islice(later, request.limit))
    following = cursors.dump(page[-1][0]) if next(later, None) else None
    return Listing(items=standings(tx, [verdict for _, verdict in page]), next=following)


def standings(tx: Connection, verdicts: Sequence[YearVerdict]) -> list[Standing]:
    return [
        Standing.model_validate(dict(year) | {"year": Judged.model_validate(year)})
        for year in _year_responses(tx, verdicts)
    ]


@service(OPERATE, db.snapshot)
def certified(tx: Connection, actor: Actor, request: FilingRequest) -> Certified:
    """Record that a quarter's filing was certified in USAC's portal."""
    now, quarter = db.now(tx), Quarter.parse(request.quarter)
    members, warnings = selection.one_group(tx, request, Period(quarter), now)
    for each in members:
        if each.practice:
            raise Refusal("denied", f"{each.name} is a practice run, which is never filed")
        if not each.measured and not any(window.starts_at <= now for window in each.windows):
            raise Refusal(
                "invalid", f"{each.name} has no result, and no window that has opened, in {quarter}"
            )
    ids, names = [each.id for each in members], [each.name for each in members]
    warnings = [*warnings, *doubts_about_certifying(tx, members, filings.records(tx, ids, quarter), now)]
    filings.record(tx, ids, quarter, "certified", actor.name, now)
    return Certified(campaigns=names, quarter=str(quarter), filing="certified", warnings=warnings)


def doubts_about_certifying(
    tx: Connection, members: Sequence[CampaignQuarter], records: Sequence[FilingRecord], now: datetime
) -> Iterator[str]:
    """Give the reasons to doubt that these campaigns' quarter has been uploaded and certified."""
    quarter = members[0].period.quarter
    if not filings.state(records, filings.in_the_files(members)):
        yield f"No export of {quarter} for filing is on record. Was it filed from elsewhere?"
    yield from filings.late_results(records, {each.name: results_in_quarter(tx, each) for each in members})
    if unfinished := [each.name for each in members if any(window.ends_at > now for window in each.windows)]:
        ahead = f"Windows of {', '.join(unfinished)} in {quarter} are not over"
        yield f"{ahead}, so the certified files cannot hold their results."


@service(READ, db.snapshot)
def list_filings(tx: Connection, actor: Actor, request: FilingRequest) -> Listing[FilingRecord]:
    """List a quarter's exports, each with its files' hashes, and its certifications."""
    quarter = Quarter.parse(request.quarter)
    groups = selection.groups(tx, request, Period(quarter), db.now(tx))
    return Listing(
        items=filings.records(tx, [each.id for group in groups for each in group.members], quarter)
    )


def judge_year(tx: Connection, selected: Selection, year: int) -> list[YearResponse]:
    """Judge the year of each tier that the named campaigns have, or of each of a study area's obligations."""
    now, area = db.now(tx), selected.study_area
    if not area:
        return _year_responses(tx, years.of_campaigns(tx, choose.named(tx, selected.campaigns), year, now))
    scopes = years.by_scope(tx, year, now, area)
    if not (found := [each for scope in scopes for each in scope.judged().values()]):
        raise Refusal("invalid", f"the study area {area!r} has no campaign with windows or results in {year}")
    return _year_responses(tx, [each for each in found if each.real] or found)


def _year_responses(tx: Connection, verdicts: Sequence[YearVerdict]) -> list[YearResponse]:
    ids = {each.id for verdict in verdicts for each in verdict.members}
    records = filings.records(tx, ids, *{quarter for verdict in verdicts for quarter in verdict.quarters})
    return [_year_response(verdict, records) for verdict in verdicts]


def _year_response(verdict: YearVerdict, records: Sequence[FilingRecord]) -> YearResponse:
    year, latest, verdicts = verdict.year, verdict.latest, verdict.verdicts.values()
    areas = {each.study_area for each in verdict.members}
    warnings = selection.mixed_study_areas(verdict.members)
    warnings += [line for each in verdicts for line in each.warnings]
    for quarter, summary in verdict.verdicts.items():
        its_own = (each for each in records if each.quarter == str(quarter))
        warnings += filings.late_results(its_own, {each.name: each.results for each in summary.members})
    if any(each.rules != latest.rules for each in verdicts):
        warnings.append(
            "The quarters' rules differ. Each test is judged by its quarter's, the year by the last."
        )
    return YearResponse(
        year=verdict.number,
        campaign=", ".join(verdict.names),
        campaigns=verdict.names,
        study_area=None if len(areas) > 1 else areas.pop(),
        download_mbps=latest.download_mbps,
        upload_mbps=latest.upload_mbps,
        profile=latest.profile,
        simulated=any(each.simulated for each in verdicts),
        practice=any(each.practice for each in verdicts),
        rehearsal=any(each.rehearsal for each in verdicts),
        outcome=year.judgement.outcome,
        outlook=year.outlook,
        **grade_fields(year.judgement.measured),
        complete=year.complete,
        quarters_needed=QUARTERS_NEEDED[latest.profile],
        worst_case=GradeFigures(**grade_fields(year.judgement.worst_case)),
        download=_year_standard(year, "download"),
        upload=_year_standard(year, "upload"),
        latency=_year_standard(year, "latency"),
        quarters=[
            _quarter_standing(quarter, verdict.verdicts.get(quarter), records) for quarter in verdict.quarters
        ],
        warnings=warnings,
    )


def _year_standard(year: Year, kind: Kind) -> YearStandard:
    standard, must_pass = year.judgement.standards[kind], year.must_pass(kind)
    return YearStandard(
        **standard.counts._asdict(),
        compliance=shown(standard.compliance),
        out_of_reach=standard.out_of_reach,
        must_pass_percent=None
        if must_pass is None
        else ceil(must_pass * 100) / 100,  # Up, so that it is enough.
    )


def _quarter_standing(
    quarter: Quarter, verdict: QuarterSummary | None, records: Sequence[FilingRecord]
) -> QuarterStanding:
    if not verdict:
        return QuarterStanding(quarter=str(quarter), file_by=quarter.file_by)
    names, label = [each.name for each in verdict.members], str(quarter)
    filed = filings.in_the_files(verdict.members)
    return QuarterStanding(
        quarter=label,
        campaigns=names,
        outcome=verdict.outcome,
        outlook=verdict.outlook,
        compliance=verdict.compliance,
        complete_weeks=verdict.complete_weeks,
        filing=filings.state((each for each in records if each.quarter == label), filed),
        file_by=quarter.file_by,
        as_of=verdict.as_of,
    )

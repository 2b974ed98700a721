"""An obligation's year, from its ledger, as the figures that the standing and `fcc verdict --year` give."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from math import ceil

from sqlalchemy import ColumnElement, Connection, select, true, tuple_

from fcc_models import tables
from fcc_models.api.obligations import DeclaredStandard
from fcc_models.api.standing import QuarterStanding, YearResponse, YearStandard
from fcc_models.api.verdicts import GradeFigures
from fcc_models.definition import CampaignConfig
from fcc_models.notices import Notice, notice
from fcc_models.profiles import DECLARED_STANDARDS, Profile, Rules, profile_rules
from fcc_models.quarter import Quarter
from fcc_models.reports import Kind
from fcc_models.tables import declarations
from fcc_models.verdict import grade_fields, shown
from fcc_models.year import QuarterSummary, Year
from fcc_workers.bulk import any_of
from fcc_workers.compliance import filings, obligations
from fcc_workers.compliance.filings import Filing
from fcc_workers.compliance.ledger import Ledger, ledgers
from fcc_workers.compliance.obligations import ORDER, Obligation

AT_ONCE = 200  # Obligations, so that a page does not wait for the statuses of later pages.


def years(
    tx: Connection,
    number: int,
    now: datetime,
    which: ColumnElement[bool],
    *,
    after: int | None = None,
    recent: bool = False,
) -> Iterator[tuple[Obligation, YearResponse | None]]:
    """Give the year of each obligation that meets a condition, in order, from after the one with this id.

    An obligation is judged only when it is reached. One with nothing in that year has no verdict.
    """
    while True:
        last = select(*ORDER).where(tables.obligations.c.id == after).correlate(None).scalar_subquery()
        some = obligations.load(tx, which & (tuple_(*ORDER) > last if after else true()), AT_ONCE)
        ids = [obligation.id for obligation in some]
        figures = select(*declarations.c["obligation_id", "value"]).filter_by(year=number)
        figures = figures.where(any_of(declarations.c.obligation_id, ids)).order_by(declarations.c.id)
        declared = {row.obligation_id: row.value for row in tx.execute(figures)}
        stored_filings = defaultdict(list)
        of_year = any_of(tables.filings.c.quarter, map(str, Quarter.all_of(number)))
        for filing in filings.load(tx, any_of(tables.filings.c.obligation_id, ids) & of_year):
            stored_filings[filing.obligation_id].append(filing)
        for ledger in ledgers(tx, some, number, now):
            id = ledger.obligation.id
            yield ledger.obligation, _year(ledger, number, declared.get(id), stored_filings[id], recent)
        if len(some) < AT_ONCE:
            return
        after = ids[-1]


def _year(
    ledger: Ledger, number: int, declared: float | None, stored: Sequence[Filing], recent: bool
) -> YearResponse | None:
    obligation, quarters = ledger.obligation, Quarter.all_of(number)
    read = {quarter: ledger.summary(quarter, recent=recent) for quarter in quarters}
    every = {quarter: summary for quarter, (summary, _) in read.items() if summary}
    left_out = [quarter for quarter in _trials(every) if not ledger.filed(quarter)]
    summaries = {quarter: summary for quarter, summary in every.items() if quarter not in left_out}
    warnings = [notice("quarter_left_out", quarter=q, campaigns=every[q].campaigns) for q in left_out]
    if not summaries and not any(map(ledger.is_attested, quarters)):
        return None

    standings = []
    for quarter in quarters:
        standing = quarter_standing(quarter, summaries.get(quarter))
        standing.as_of = read[quarter][1]
        its_own = (filing for filing in stored if filing.quarter == standing.quarter)
        standing.filing = filings.state(ledger.certifications.get(standing.quarter), its_own)
        standing.filed = filing.figures if (filing := ledger.filed(quarter)) else None
        standings.append(standing)

    owed = [q for q in quarters if not (ledger.is_attested(q) or obligation.has_ended_by(q))]
    # No further test can join a filing, so what was still to come when it was stored is lacking for good.
    counted = {
        quarter: summary.model_copy(update={"over": True, "lacking": True, "can_be_whole": False})
        if ledger.filed(quarter) and not summary.over
        else summary
        for quarter, summary in summaries.items()
        if summary.has_results or not summary.judged or quarter in owed
    }
    pre_testing = obligation.is_pre_testing(max(counted, default=quarters[-1]))
    present = Quarter.at(ledger.now, obligation.timezone)
    rules = _latest_rules(counted, obligation)
    year = Year(counted, owed, present, obligation.profile, rules, declared, withholds=not pre_testing)
    found = year_response(year, obligation.study_area, obligation, standings, warnings)
    found.pre_testing = pre_testing
    found.campaigns = found.campaigns or [each.campaign.name for each in ledger.campaigns if each.is_current]
    return found


def _trials(summaries: Mapping[Quarter, QuarterSummary]) -> list[Quarter]:
    """List the simulated and rehearsed quarters of a year that also has more real ones."""
    kinds = {quarter: (summary.simulated, summary.rehearsal) for quarter, summary in summaries.items()}
    measured = [kinds[quarter] for quarter, summary in summaries.items() if summary.has_results]
    best = min(measured or kinds.values(), default=(False, False))
    return [quarter for quarter in summaries if kinds[quarter] > best]


def _latest_rules(summaries: Mapping[Quarter, QuarterSummary], of: Obligation) -> Rules:
    """The last quarter's rules, whose pass marks and levels judge the year."""
    usual = Rules.model_validate(profile_rules(of.profile, of.download_mbps, of.upload_mbps))
    return next((summary.rules for summary in reversed([*summaries.values()]) if summary.rules), usual)


def quarter_standing(quarter: Quarter, summary: QuarterSummary | None) -> QuarterStanding:
    return QuarterStanding.model_validate(
        dict(summary or ()) | {"quarter": str(quarter), "file_by": quarter.file_by}
    )


def year_response(
    year: Year,
    study_area: str | None,
    tier: Obligation | CampaignConfig,
    quarters: Sequence[QuarterStanding],
    warnings: Sequence[Notice],
) -> YearResponse:
    summaries = year.quarters.values()
    names = sorted({name for quarter in quarters for name in quarter.campaigns})
    warnings = [*warnings, *(warning for summary in summaries for warning in summary.warnings)]
    if len({summary.rules.model_dump_json() for summary in summaries if summary.rules}) > 1:
        warnings.append(notice("quarters_rules_differ"))
    return YearResponse(
        year=Quarter.parse(quarters[0].quarter).year,
        campaign=", ".join(names),
        campaigns=names,
        study_area=study_area,
        download_mbps=tier.download_mbps,
        upload_mbps=tier.upload_mbps,
        profile=year.profile,
        waiver=next((summary.waiver for summary in summaries if summary.waiver), None),
        simulated=any(summary.simulated for summary in summaries),
        practice=any(summary.practice for summary in summaries),
        rehearsal=any(summary.rehearsal for summary in summaries),
        outcome=year.outcome,
        outlook=year.outlook,
        **grade_fields(year.grade),
        complete=year.complete,
        final=year.final,
        quarters_needed=year.quarters_needed,
        untested_quarters=list(map(str, year.untested)),
        lacking_quarters=[str(q) for q, each in year.quarters.items() if each.has_results and each.lacking],
        declared=declared_standard(year.profile, year.declared),
        worst_case=GradeFigures(**grade_fields(year.judgement.worst_case)),
        download=_standard(year, "download"),
        upload=_standard(year, "upload"),
        latency=_standard(year, "latency"),
        quarters=list(quarters),
        warning_details=warnings,
    )


def declared_standard(profile: Profile, value: float | None) -> DeclaredStandard | None:
    if not (standard := DECLARED_STANDARDS.get(profile)):
        return None
    met = None if value is None else standard.met_by(value)
    return DeclaredStandard(standard=standard.name, limit=standard.limit, value=value, met=met)


def _standard(year: Year, kind: Kind) -> YearStandard:
    standard, must_pass = year.judgement.standards[kind], year.must_pass(kind)
    return YearStandard(
        **standard.counts._asdict(),
        compliance=shown(standard.compliance),
        out_of_reach=standard.out_of_reach,
        must_pass_percent=must_pass and ceil(must_pass * 100) / 100,  # Rounded up, so that it is enough.
    )

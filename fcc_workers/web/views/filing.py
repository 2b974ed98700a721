"""What a person needs to see before filing a quarter, and how far the filing has got."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection

from fcc_models.actor import READ, Actor
from fcc_models.api.filings import FiledFigures, FilingRecord, FilingState, StoredFilesRequest
from fcc_models.api.selection import PeriodSelection
from fcc_models.api.verdicts import Explanation
from fcc_models.notices import Notice, notice
from fcc_models.quarter import Period, Quarter
from fcc_models.tables import filing_events, obligations
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.compliance import filings
from fcc_workers.compliance.filings import Deadline, Filing, deadline
from fcc_workers.compliance.ledger import Subject, ledger
from fcc_workers.compliance.obligations import Obligation, load
from fcc_workers.health import quarters
from fcc_workers.reporting import report
from fcc_workers.reporting.year import each_act_once
from fcc_workers.services import selection, verdicts
from fcc_workers.services.files import Obstacle, export_obstacles
from fcc_workers.services.filings import doubts
from fcc_workers.services.service import service


@dataclass(frozen=True)
class FilingProgress:
    campaigns: list[str]
    left_out: tuple[str, ...]  # The obligation's other campaigns.
    quarter: str
    deadline: Deadline
    timezone: str
    state: FilingState | None
    certified: FiledFigures | None
    differs: bool  # Whether the data is known to differ from the certified filing.
    latest: FiledFigures | None  # The filing that certifying would name.
    records: list[FilingRecord]  # Newest first. An export of two campaigns is one record, and not two.
    in_obligation: bool
    may_certify: bool
    doubts: list[Notice]  # Warnings to read before certifying.


@dataclass(frozen=True)
class FilingSteps:
    explained: Explanation
    obstacles: list[Obstacle]
    progress: FilingProgress
    fileable_weeks: list[date]


@dataclass(frozen=True)
class FilingToday:
    filing: Filing
    obligation: Obligation
    campaigns: list[str]  # The obligation's present campaigns in the filing's quarter or week.
    is_certified: bool


@service(READ, db.snapshot)
def today(tx: Connection, actor: Actor, request: StoredFilesRequest) -> FilingToday:
    """Find the campaigns that a filing stands for today. Its own may since have been corrected or retired."""
    filing = filings.one(tx, request.filing)
    quarter = Quarter.parse(filing.quarter)
    [obligation] = load(tx, obligations.c.id == filing.obligation_id)
    own = ledger(tx, obligation, quarter.year, db.now(tx))
    names = [each.name for each in own.whole(Period(quarter, filing.summary.week)).quarters]
    return FilingToday(filing, obligation, names, own.filed(quarter) == filing)


@service(READ, db.snapshot)
def prepare(tx: Connection, actor: Actor, request: PeriodSelection) -> list[FilingSteps]:
    """Give each selected obligation's verdict, what its export would be refused for, and its progress."""
    now, found = db.now(tx), []
    for subject in selection.subjects(tx, request, request.period, now):
        verdict = verdicts.judge(tx, subject, now)
        found.append(
            FilingSteps(
                report.explain(tx, verdict, audience="page"),
                export_obstacles(verdict),
                _progress(tx, subject),
                verdict.fileable_weeks,
            )
        )
    return found


@service(READ, db.snapshot)
def progress(tx: Connection, actor: Actor, request: PeriodSelection) -> FilingProgress:
    """Say how far a filing has got, without judging its results."""
    return _progress(tx, selection.one_subject(tx, request, request.period, db.now(tx)))


def _progress(tx: Connection, subject: Subject) -> FilingProgress:
    now, ledger, first = db.now(tx), subject.ledger, subject.quarters[0]
    quarter, config = first.period.quarter, first.config
    events = any_of(filing_events.c.campaign_id, (each.id for each in subject.quarters))
    stored, certification = [], None
    if ledger:
        events |= filing_events.c.obligation_id == ledger.obligation.id
        stored, certification = (
            filings.of_quarter(tx, ledger.obligation.id, quarter),
            ledger.certifications.get(str(quarter)),
        )
    certified = certification.filing if certification else None
    found = quarters.found(tx, now, first.name) if certified else ()
    # With no filing, certifying stores the whole quarter, which a page about one week of it must not offer.
    can_store = not first.period.week_of and any(each.measured for each in subject.quarters)
    return FilingProgress(
        campaigns=[each.name for each in subject.quarters],
        left_out=subject.terms.left_out,
        quarter=str(quarter),
        deadline=deadline(quarter.file_by, config.profile, config.timezone, now),
        timezone=config.timezone,
        state=filings.state(certification, stored),
        certified=certified.figures if certified else None,
        differs=any((each.kind, each.quarter) == ("filing_changed", str(quarter)) for each in found),
        latest=stored[0].figures if stored else None,
        records=each_act_once(filings.records(tx, quarter, events))[::-1],
        in_obligation=ledger is not None,
        may_certify=subject.is_whole and (bool(stored) or can_store),
        doubts=list(doubts(stored[0])) if stored else [notice("no_export_on_record", quarter=quarter)],
    )

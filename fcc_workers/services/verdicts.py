"""How a carrier stands: a quarter's verdict, as figures for programs or explained for people."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from fcc_models.actor import READ, Actor
from fcc_models.api.base import Listing
from fcc_models.api.selection import PeriodSelection
from fcc_models.api.standing import YearExplanation, YearResponse
from fcc_models.api.verdicts import ExplainRequest, Explanation, VerdictRequest, VerdictResponse
from fcc_models.notices import Audience, notice
from fcc_workers import db
from fcc_workers.compliance.ledger import Subject
from fcc_workers.compliance.obligations import present_year
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.compliance.year import quarter_standing
from fcc_workers.reporting import report, year
from fcc_workers.reporting.grid import Grid, grid
from fcc_workers.reporting.response import response
from fcc_workers.services import selection
from fcc_workers.services.service import service
from fcc_workers.services.standing import judge_year

# A study area with several obligations gives a list.
Verdicts = VerdictResponse | YearResponse | Listing[VerdictResponse | YearResponse]


class WithGrid(NamedTuple):
    explained: Explanation
    grid: Grid
    locations: dict[str, tuple[str, str]]  # The campaign and location id for each label in the tables.


@service(READ, transaction=db.snapshot)
def verdict(tx: Connection, actor: Actor, request: VerdictRequest) -> Verdicts:
    """Project a quarter's, a week's or a year's compliance, the support at risk, and what is missing."""
    found: list[VerdictResponse | YearResponse] = (
        [*judge_year(tx, request, request.year)] if request.year else [*map(response, _judge(tx, request))]
    )
    return Listing(items=found) if found[1:] else found[0]


@service(READ, transaction=db.snapshot)
def explain(tx: Connection, actor: Actor, request: ExplainRequest) -> list[Explanation]:
    """Give each selected verdict with its words and tables, and on request its plots or its HTML report."""
    return [
        report.explain(tx, each, whole=request.all, plots=request.plots, html=request.html)
        for each in _judge(tx, request)
    ]


@service(READ, transaction=db.snapshot)
def explain_with_grid(tx: Connection, actor: Actor, request: ExplainRequest) -> list[WithGrid]:
    """Give each selected verdict as the pages show it, with its grid of locations and hours."""
    return [
        WithGrid(
            report.explain(tx, each, whole=request.all, plots=request.plots, audience="page"),
            grid(each, whole=request.all),
            {each.label(*key): key for key in each.by_location}
            | {each.place_label(place): (place.campaign, place.locations[-1]) for place in each.places},
        )
        for each in _judge(tx, request)
    ]


@service(READ, transaction=db.snapshot)
def explain_year(
    tx: Connection, actor: Actor, request: VerdictRequest, audience: Audience = "text"
) -> list[YearExplanation]:
    """Give each selected verdict of a year, by default the present one, with its words and tables."""
    return [
        year.explain(each, audience)
        for each in judge_year(tx, request, request.year or present_year(tx, db.now(tx)))
    ]


def _judge(tx: Connection, request: PeriodSelection) -> list[Verdict]:
    now = db.now(tx)
    return [judge(tx, subject, now) for subject in selection.subjects(tx, request, request.period, now)]


def judge(tx: Connection, subject: Subject, now: datetime) -> Verdict:
    """Judge a subject afresh. Beside that, say what was certified, and for a part what the whole comes to."""
    verdict, ledger, notes = subject.judge(tx, now), subject.ledger, []
    filing = ledger.filed(verdict.quarter) if ledger else None
    if ledger and not subject.is_whole:
        quarter, obligation = verdict.quarter, str(ledger.obligation)
        summary, _ = ledger.summary(quarter, recent=True)
        whole = year.standing(quarter_standing(quarter, summary))
        notes.append(notice("verdict_of_whole", obligation=obligation, quarter=quarter, verdict=whole))
    return replace(verdict, warnings=[*notes, *verdict.warnings], filed=filing.figures if filing else None)

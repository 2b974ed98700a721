"""How a carrier stands: a quarter's verdict, as figures for programs or explained for people."""

from typing import NamedTuple

from sqlalchemy import Connection

from fcc_models.actor import READ, Actor
from fcc_models.api.base import Listing, Named
from fcc_models.api.standing import YearExplanation, YearResponse
from fcc_models.api.verdicts import (
    ExplainRequest,
    Explanation,
    PeriodSelection,
    VerdictRequest,
    VerdictResponse,
)
from fcc_workers import db
from fcc_workers.compliance import verdict as verdicts
from fcc_workers.compliance.response import response
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.reporting import report, year
from fcc_workers.reporting.grid import Grid, grid
from fcc_workers.services import selection
from fcc_workers.services.service import service
from fcc_workers.services.standing import judge_year
from fcc_workers.services.status import find_campaign

CACHE_SECONDS = 30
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
def explain_year(tx: Connection, actor: Actor, request: VerdictRequest) -> list[YearExplanation]:
    """Give each selected verdict of a year, by default the present one, with its words and tables."""
    return [year.explain(each) for each in judge_year(tx, request, request.year or db.now(tx).year)]


@service(READ)
def freshness(tx: Connection, actor: Actor, request: Named) -> object:
    """Give a value that changes when a cached verdict is stale: with the campaign, and every half minute."""
    campaign = find_campaign(tx, request.campaign)
    return campaign.state, campaign.revision, db.now(tx).timestamp() // CACHE_SECONDS


def _judge(tx: Connection, request: PeriodSelection) -> list[Verdict]:
    now = db.now(tx)
    groups = selection.groups(tx, request, request.period, now)
    return [verdicts.judge_quarters(tx, members, now, warnings) for members, warnings in groups]

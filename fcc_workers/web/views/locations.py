"""Find a location, and show its quarter."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection, Select, func, or_, select, text
from sqlalchemy.dialects.postgresql import distinct_on

from fcc_models.actor import READ, Actor
from fcc_models.api.base import Named, Response
from fcc_models.definition import CampaignConfig
from fcc_models.fields import Id, Instant, storable
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.reports import Kind
from fcc_models.tables import campaigns, locations
from fcc_models.verdict import Counts
from fcc_workers import db
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance.parts import HOUR
from fcc_workers.compliance.quarter import campaign_quarter
from fcc_workers.compliance.standards import threshold
from fcc_workers.compliance.verdict import Verdict
from fcc_workers.reporting import location as report
from fcc_workers.reporting import wording
from fcc_workers.reporting.grid import Grid, grid
from fcc_workers.reporting.location_results import LocationTest, location_quarter
from fcc_workers.services.service import service
from fcc_workers.web.views.dashboard import PageNumber, Rows

MAX_OTHER_CAMPAIGNS = 12
_location = locations.c
# Naming each kind lets the primary key give the first and the last result without reading those between.
_ITS_RESULTS = """results r WHERE (r.campaign_id, r.location_id, r.kind) = (:campaign, :location, k.kind)
    AND r.revision = ANY(s.revisions)"""
_SUBSCRIBERS = text(f"""
    SELECT subscriber_id, revisions, min((SELECT min(started_at) FROM {_ITS_RESULTS})) AS first,
           max((SELECT max(started_at) FROM {_ITS_RESULTS})) AS last
    FROM (
        SELECT subscriber_id, array_agg(revision ORDER BY revision) AS revisions FROM locations
        WHERE (campaign_id, location_id) = (:campaign, :location) GROUP BY 1
    ) AS s CROSS JOIN unnest(ARRAY['download', 'upload', 'latency']) AS k (kind)
    GROUP BY 1, 2 ORDER BY revisions
""")


class LocationSearch(PageNumber):
    text: str


class LocationRequest(Named, PageNumber):
    """The fields after `quarter` narrow the lists of tests and lost slots. Only the tests are paged."""

    location: Id
    quarter: Annotated[str, Field(max_length=50)] | None = None
    hour: Instant | None = None
    kind: Kind | None = None
    only_bad: bool = False


class FoundLocation(Response):
    campaign: str
    study_area: str | None
    location_id: str
    subscriber_id: str
    device: str | None
    replaces: str | None


@dataclass(frozen=True)
class LocationView:
    location: FoundLocation  # From the last revision that lists it, up to the one that judges the quarter.
    subscribers: Rows  # Every subscriber so far, each with its revisions and its first and last result.
    short: Counter[int]  # The quarter's tests that fell short or could not run, by revision.
    in_sample: bool  # Whether the campaign's latest revision still lists the location.
    changeable: bool  # Whether its router or subscriber can be swapped: not in an archive or a practice run.
    config: CampaignConfig
    quarter: Quarter
    quarters: list[Quarter]  # Every quarter in which the campaign has results.
    other_campaigns: list[str]  # The newest other campaigns that have a location with this id.
    marks: list[str]
    findings: list[report.LocationNote]
    totals: dict[Kind, Counts]
    thresholds: dict[Kind, float]
    grid: Grid
    scatters: list[report.Scatter]
    lost: list[report.LostRun]
    tests: list[LocationTest]
    total: int  # How many tests there are on all pages.


@service(READ)
def search(tx: Connection, actor: Actor, request: LocationSearch) -> tuple[list[FoundLocation], int]:
    """Give one page of the locations whose id, subscriber or serial number holds a text, and their number.

    Earlier subscribers and routers are found too. Exact matches come first, and then the newest campaigns.
    """
    if not (wanted := storable(request.text.strip())):
        return [], 0
    columns = _location["location_id", "subscriber_id", "device"]
    exact = or_(*(func.lower(func.coalesce(column, "")) == func.lower(wanted) for column in columns))
    matching = (
        _found(_location.campaign_id, exact.label("exact"))
        .where(or_(*(column.icontains(wanted, autoescape=True) for column in columns)))
        .order_by(
            _location.campaign_id, _location.location_id, _location.subscriber_id, _location.revision.desc()
        )
        .ext(distinct_on(*_location["campaign_id", "location_id", "subscriber_id"]))
        .subquery()
    )
    ranked = select(matching, func.count().over().label("total")).order_by(
        matching.c.exact.desc(),
        matching.c.campaign_id.desc(),
        matching.c.location_id,
        matching.c.subscriber_id,
    )
    rows = tx.execute(ranked.offset(request.offset).limit(request.per_page)).all()
    return [FoundLocation.model_validate(row) for row in rows], rows[0].total if rows else 0


@service(READ, db.snapshot)
def location(tx: Connection, actor: Actor, request: LocationRequest) -> LocationView:
    """Give a location's quarter: by default that of the hour asked for, or else of its latest result."""
    now, [campaign] = db.now(tx), choose.named(tx, [request.campaign])
    this = _found(_location.revision).where(_location.location_id == request.location)
    versions = tx.execute(this.where(campaigns.c.id == campaign.id).order_by(_location.revision)).all()
    if not versions:
        raise Refusal("unknown_location", campaign=campaign.name, location=request.location)
    subscribers = tx.execute(_SUBSCRIBERS, {"campaign": campaign.id, "location": request.location}).all()
    instant = request.hour or max((each.last for each in subscribers if each.last), default=None)
    usual = campaign.quarter_at(instant) if instant else choose.default_quarter(tx, [campaign], now)
    period = Period(Quarter.parse(request.quarter) if request.quarter else usual)
    quarter = campaign_quarter(tx, campaign, period, now)
    found = location_quarter(tx, quarter, request.location, now)
    verdict = Verdict([quarter], found.tally, now, {})
    hours, in_sample = grid(verdict), versions[-1].revision == campaign.revisions[-1].number

    def wanted(kind: Kind, instant: datetime) -> bool:
        in_hour = not request.hour or request.hour <= instant < request.hour + HOUR
        return in_hour and request.kind in (None, kind)

    bad = [each for each in found.results if each.status == "failed" or each.met is False]
    tests = [
        each for each in (bad if request.only_bad else found.results) if wanted(each.kind, each.started_at)
    ]
    judged = [each for each in versions if each.revision <= quarter.judged_by.number] or versions[:1]
    return LocationView(
        location=FoundLocation.model_validate(judged[-1]),
        subscribers=subscribers,
        short=Counter(each.revision for each in bad),
        in_sample=in_sample,
        changeable=in_sample and not campaign.archived and not verdict.practice,
        config=quarter.config,
        quarter=quarter.period.quarter,
        quarters=sorted({*choose.quarters_with_results(tx, campaign), quarter.period.quarter}),
        other_campaigns=_other_campaigns(tx, campaign.id, request.location),
        marks=wording.marks(verdict, "page"),
        findings=list(report.findings(verdict, found)),
        totals=verdict.totals,
        thresholds={kind: threshold(quarter.config, kind) for kind in verdict.totals},
        grid=hours,
        scatters=list(report.scatters(verdict, found, hours.hours)),
        lost=report.lost_runs([slot for slot in found.lost if wanted(slot.kind, slot.starts_at)]),
        tests=tests[request.offset : request.offset + request.per_page],
        total=len(tests),
    )


def _found(*more: Any) -> Select[*tuple[Any, ...]]:
    """Select the columns of a `FoundLocation`, and these."""
    own = _location["location_id", "subscriber_id", "device", "replaces"]
    return select(campaigns.c.name.label("campaign"), campaigns.c.study_area, *own, *more).join_from(
        locations, campaigns, campaigns.c.id == _location.campaign_id
    )


def _other_campaigns(tx: Connection, campaign_id: int, location_id: str) -> list[str]:
    has_it = select(locations).filter_by(campaign_id=campaigns.c.id, location_id=location_id).exists()
    query = select(campaigns.c.name).where(has_it, campaigns.c.id != campaign_id)
    return list(tx.scalars(query.order_by(campaigns.c.id.desc()).limit(MAX_OTHER_CAMPAIGNS)))

"""List single tests: a campaign's, or one location's or subscriber's across campaigns."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    SelectBase,
    Text,
    column,
    false,
    or_,
    select,
    text,
    true,
    tuple_,
    values,
)

from fcc_models import tables
from fcc_models.actor import READ, Actor
from fcc_models.api.base import Listing
from fcc_models.api.results import ListedResult, ResultsRequest
from fcc_models.definition import CampaignConfig
from fcc_models.fields import zone
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal
from fcc_models.schedule import Span
from fcc_models.slots import Revision
from fcc_models.verdict import KINDS
from fcc_workers import db
from fcc_workers.bulk import any_of, batch
from fcc_workers.compliance import campaigns as choose
from fcc_workers.compliance.campaigns import JudgedCampaign
from fcc_workers.compliance.quarter import campaign_quarter
from fcc_workers.compliance.standards import CAUSE, MEASURE, MET, threshold
from fcc_workers.services.paging import last_given, page
from fcc_workers.services.service import service
from fcc_workers.services.status import find_campaign

Filters = Sequence[ColumnElement[bool]]
ResultRow = Row[*tuple[Any, ...]]
_result, _location = tables.results.c, tables.locations.c
_BY_KEY = list(tables.results.primary_key.columns)
_BY_TIME = list(_result["started_at", "campaign_id", "location_id", "kind"])
_SUBSCRIBER, _ACS = (
    select(_location[name])
    .where(*(_location[key] == _result[key] for key in ("campaign_id", "location_id", "revision")))
    .correlate(tables.results)
    .scalar_subquery()
    for name in ("subscriber_id", "acs")
)
# A page's rows come back as a batch, each with its quarter's threshold, to be judged as the verdict does.
_JUDGE = text(f"""
    SELECT CASE WHEN status = 'ok' THEN {MEASURE} END, {MET}, {CAUSE}
    FROM json_to_recordset(CAST(:batch AS json)) AS page (
        number int, kind text, status text, started_at timestamptz, ended_at timestamptz, bytes bigint,
        latency_ms float8, packets_sent int, packets_received int, cause text, threshold float8)
    ORDER BY number
""")


@service(READ)
def results(tx: Connection, actor: Actor, request: ResultsRequest) -> Listing[ListedResult]:
    """List tests with their figures, whether each met its standard, and why any has no measurement.

    One location's or subscriber's come in order of time, and all others by location, kind and time.
    """
    campaigns = _campaign_ids(tx, request)
    wanted = [_result[key] == value for key in ("kind", "status") if (value := getattr(request, key))]
    if request.evening:
        wanted.append(_on_day(tx, campaigns, request.evening))
    if request.subscriber:
        wanted.append(_SUBSCRIBER.in_([request.subscriber]))
    order, keys = (_BY_TIME, _earliest) if request.location or request.subscriber else (_BY_KEY, _lowest)
    query = select(tables.results, _SUBSCRIBER.label("subscriber_id"), _ACS.label("acs"))
    query = query.where(tuple_(*order).in_(keys(campaigns, wanted, request)))
    found = page(tx, query, order, request, lambda row: row)
    return Listing(items=_judged(tx, found.items), next=found.next)


def _lowest(campaigns: Iterable[int], wanted: Filters, request: ResultsRequest) -> SelectBase:
    """Select the keys of a page in the primary key's order.

    The cursor's campaign and the later ones are read apart. Given a list of campaigns and a bound on the
    whole key, PostgreSQL would read the cursor's campaign from its first result.
    """
    keys = select(*_BY_KEY).where(any_of(_result.campaign_id, campaigns), *wanted)
    keys = keys.order_by(*_BY_KEY).limit(request.limit + 1)
    if not (last := last_given(_BY_KEY, request)):
        return keys
    rest = keys.where(_result.campaign_id == last[0], tuple_(*_BY_KEY[1:]) > tuple_(*last[1:]))
    return rest.union_all(keys.where(_result.campaign_id > last[0]))


def _earliest(campaigns: Iterable[int], wanted: Filters, request: ResultsRequest) -> SelectBase:
    """Select the keys of a page in order of time, without sorting the years of results that follow it.

    The primary key holds each series, of one campaign, location and kind, in order. A page of each will do.
    """
    kinds = values(column("kind", Text), name="kinds").data([(kind,) for kind in KINDS])
    located = select(_location.campaign_id, _location.location_id, kinds.c.kind).distinct()
    located = located.join_from(tables.locations, kinds, true())
    series = located.where(any_of(_location.campaign_id, campaigns), *_wanted_locations(request)).subquery()
    of_series = select(*_BY_TIME).where(*(_result[key.name] == key for key in series.c), *wanted)
    if last := last_given(_BY_TIME, request):  # The plain bound is for the index.
        of_series = of_series.where(_result.started_at >= last[0], tuple_(*_BY_TIME) > tuple_(*last))
    pages = of_series.order_by(_result.started_at).limit(request.limit + 1).correlate(series).lateral()
    return select(pages).join_from(series, pages, true()).order_by(*pages.c).limit(request.limit + 1)


def _campaign_ids(tx: Connection, request: ResultsRequest) -> Sequence[int]:
    """Find the named campaign, or else all in use, keeping those with the location or the subscriber."""
    which: ColumnElement[bool] = tables.campaigns.c.retired_at.is_(None)
    if request.campaign:
        which = tables.campaigns.c.id == find_campaign(tx, request.campaign).id
    if wanted := _wanted_locations(request):
        which &= tables.campaigns.c.id.in_(select(_location.campaign_id).where(*wanted))
    found = tx.scalars(select(tables.campaigns.c.id).where(which)).all()
    if wanted and not found:
        given = {"location": request.location, "subscriber": request.subscriber}
        what = " with the ".join(f"{key} {value!r}" for key, value in given.items() if value)
        code = "location_not_in_campaign" if request.campaign else "location_in_no_campaign"
        raise Refusal(code, campaign=request.campaign, what=what)
    return found


def _wanted_locations(request: ResultsRequest) -> list[ColumnElement[bool]]:
    given = {_location.location_id: request.location, _location.subscriber_id: request.subscriber}
    return [key == value for key, value in given.items() if value]


def _on_day(tx: Connection, ids: Iterable[int], day: date) -> ColumnElement[bool]:
    """Select the results that started on this day, in the time zone that each campaign had then."""
    active = choose.active_in(tx, ids, day, day + timedelta(days=1))
    by_span: dict[Span, list[int]] = {}
    for campaign in choose.load(tx, any_of(tables.campaigns.c.id, active)):
        by_span.setdefault(campaign.day(day), []).append(campaign.id)
    return or_(
        false(),
        *(
            any_of(_result.campaign_id, alike)
            & (_result.started_at >= span.starts_at)
            & (_result.started_at < span.ends_at)
            for span, alike in by_span.items()
        ),
    )


def _judged(tx: Connection, rows: Sequence[ResultRow]) -> list[ListedResult]:
    on_page = choose.load(tx, any_of(tables.campaigns.c.id, {row.campaign_id for row in rows}))
    campaigns = {campaign.id: campaign for campaign in on_page}

    @cache
    def config_in(campaign_id: int, quarter: Quarter) -> CampaignConfig:
        return campaign_quarter(tx, campaigns[campaign_id], Period(quarter), db.now(tx)).config

    def config_at(campaign: JudgedCampaign, instant: datetime) -> CampaignConfig:
        """Finding a quarter's revision takes queries, so skip that where all revisions judge alike."""
        first = campaign.revisions[0].config
        return first if campaign.id in unchanged else config_in(campaign.id, campaign.quarter_at(instant))

    unchanged = {campaign.id for campaign in on_page if _judge_alike(campaign.revisions)}
    configs = [config_at(campaigns[row.campaign_id], row.started_at) for row in rows]
    names = [str(name) for name in rows[0]._fields] if rows else []  # SQLAlchemy's own are slow to serialize.
    asked: list[dict[str, Any]] = [
        dict(zip(names, row, strict=True), number=number, threshold=threshold(config, row.kind))
        for number, (row, config) in enumerate(zip(rows, configs, strict=True))
    ]
    listed = []
    for row, config, (measure, met, cause) in zip(
        asked, configs, tx.execute(_JUDGE, batch(asked)), strict=True
    ):
        is_ping = row["kind"] == "latency"
        shown = {
            "campaign": campaigns[row["campaign_id"]].name,
            "started_at": row["started_at"].astimezone(zone(config.timezone)),
            "mbps": None if is_ping else measure,
            "latency_ms": row["latency_ms"] if is_ping and measure is not None else None,
            "met": met,
            "cause": cause or _packet_loss(row),
        }
        listed.append(ListedResult.model_validate(row | shown))
    return listed


def _packet_loss(row: dict[str, Any]) -> str | None:
    """Say what a ping lost. Without this, one that missed its standard by a lost packet would look fine."""
    sent, received = row["packets_sent"], row["packets_received"]
    if row["kind"] != "latency" or received == sent:
        return None
    return f"{sent - received} of {sent} packets lost" if received else "no reply"


def _judge_alike(revisions: Iterable[Revision]) -> bool:
    """Whether these revisions all have the same tier, rules and time zone."""
    keys = {"download_mbps", "upload_mbps", "rules", "timezone"}
    return len({revision.config.model_dump_json(include=keys) for revision in revisions}) == 1

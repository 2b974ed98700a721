"""What campaigns are doing and have done. Nothing here locks or writes."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select, true

from fcc_models import tables
from fcc_models.actor import READ, Actor
from fcc_models.api.base import Listing, Named, NamedPage
from fcc_models.api.campaigns import (
    ActivationStatus,
    ListCampaigns,
    ListedCampaign,
    Status,
    Summary,
    Transition,
)
from fcc_models.fields import local
from fcc_models.machines.activation import LIVE
from fcc_models.machines.campaign import State
from fcc_models.refusal import unknown_campaign
from fcc_models.schedule import Timetable
from fcc_models.tables import activations, campaigns, failures, results
from fcc_workers import db
from fcc_workers.engine import requests
from fcc_workers.services.paging import page
from fcc_workers.services.service import service

CampaignRow = Row[*tuple[Any, ...]]
MAX_ACTIVATIONS = 100

_latest_activations = (
    select(
        activations, select(func.count()).where(results.c.activation_id == activations.c.id).label("results")
    )
    .where(activations.c.campaign_id == campaigns.c.id)
    .order_by(activations.c.ordinal.desc())
    .limit(MAX_ACTIVATIONS)
    .lateral()
)
_latest_failure = (
    select(func.to_json(failures.table_valued()))
    .where(failures.c.campaign_id == campaigns.c.id)
    .order_by(failures.c.failed_at.desc())
    .limit(1)
)
# One statement, so that the campaign and its activations are seen at the same instant.
_STATUS = (
    select(
        campaigns.c.state.label("campaign_state"),
        campaigns.c.revision.label("campaign_revision"),
        campaigns.c.scheduled_at,
        _latest_failure.label("failure"),
        _latest_activations,
    )
    .outerjoin_from(campaigns, _latest_activations, true())
    .where(campaigns.c.name == bindparam("name"))
    .order_by(_latest_activations.c.ordinal)
)


@service(READ)
def list_campaigns(tx: Connection, actor: Actor, request: ListCampaigns) -> Listing[ListedCampaign]:
    """List the campaigns by name, each with its state and next start."""
    listed = select(campaigns) if request.all else select(campaigns).filter_by(retired_at=None)
    return page(tx, listed, [campaigns.c.name], request, _listed)


def _listed(row: CampaignRow) -> ListedCampaign:
    timezone = Timetable.load(row.timetable).timezone
    return ListedCampaign(
        campaign=row.name,
        state=row.state,
        scheduled_at=row.scheduled_at,
        retired_at=row.retired_at,
        timezone=timezone,
        study_area=row.study_area,
    )


@service(READ)
def status(tx: Connection, actor: Actor, request: Named) -> Status:
    """Give a campaign's state, its failure if it has one, and its latest activations."""
    return read_status(tx, request.campaign)


@service(READ, urgent=True)  # The page that confirms a stop shows it.
def summary(tx: Connection, actor: Actor, request: Named) -> Summary:
    """Say when a campaign runs next, and which requests its state allows."""
    return summarise(tx, find_campaign(tx, request.campaign), db.now(tx))


@service(READ)
def history(tx: Connection, actor: Actor, request: NamedPage) -> Listing[Transition]:
    """List every transition of a campaign and its activations, oldest first, with its cause."""
    query = select(tables.history).filter_by(campaign_id=find_campaign(tx, request.campaign).id)
    return page(tx, query, [tables.history.c.id], request, Transition.model_validate)


def find_campaign(tx: Connection, name: str) -> CampaignRow:
    """Read the row of the campaign with this name, or refuse the name as unknown."""
    if found := tx.execute(select(campaigns).where(campaigns.c.name == name)).first():
        return found
    raise unknown_campaign(name)


def read_status(tx: Connection, name: str) -> Status:
    if not (rows := tx.execute(_STATUS, {"name": name}).all()):
        raise unknown_campaign(name)
    return Status(
        campaign=name,
        state=rows[0].campaign_state,
        revision=rows[0].campaign_revision,
        scheduled_at=rows[0].scheduled_at,
        failure=rows[0].failure,
        activations=[ActivationStatus.model_validate(row) for row in rows if row.id],
    )


def summarise(tx: Connection, campaign: CampaignRow, now: datetime) -> Summary:
    return Summary(
        campaign=campaign.name,
        state=campaign.state,
        revision=campaign.revision,
        practice=campaign.practice,
        timezone=Timetable.load(campaign.timetable).timezone,
        next_run=_next_run(tx, campaign, now),
        allowed=[] if campaign.retired_at else requests.allowed(campaign.state),
    )


def _next_run(tx: Connection, campaign: CampaignRow, now: datetime) -> str:
    """Say in words when the campaign runs next, or that nothing will run."""
    timetable = Timetable.load(campaign.timetable)
    zone = timetable.timezone
    live = (activations.c.campaign_id == campaign.id) & activations.c.state.in_(LIVE)
    if campaign.retired_at:
        return "It is retired, so it is in no list and nothing will run."
    if campaign.state == State.ARCHIVED:
        return "It holds past results, and never runs."
    if campaign.state == State.RUNNING and (ends_at := tx.scalar(select(activations.c.ends_at).where(live))):
        following = timetable.window_after(ends_at)
        then = f"again from {local(max(following.starts_at, ends_at), zone)}" if following else "nothing more"
        return f"It runs now, until {local(ends_at, zone)}, then {then}."
    if campaign.scheduled_at and campaign.state != State.PAUSED:
        skipped = campaign.state == State.SCHEDULED and timetable.passed_over(now, campaign.scheduled_at)
        return f"It runs next at {local(campaign.scheduled_at, zone)}." + (
            f" This {skipped}." if skipped else ""
        )
    idle = f"Nothing will run until it is {'resumed' if campaign.state == State.PAUSED else 'activated'}."
    if window := timetable.window_after(now):
        if window.starts_at <= now:
            return f"{idle} A window is open, until {local(window.ends_at, zone)}."
        return f"{idle} Its next window opens {local(window.starts_at, zone)}."
    return "Nothing will run: its schedule has no window left." if timetable.schedule else idle

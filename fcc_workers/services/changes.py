"""Describe campaigns' latest revisions: what each changed, and from when it applies."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlalchemy import Connection, exists, select

from fcc_models.api.definitions import Change, Difference
from fcc_models.differences import differences
from fcc_models.fields import local
from fcc_models.machines.activation import LIVE
from fcc_models.machines.campaign import State
from fcc_models.notices import Notice, notice
from fcc_models.schedule import Timetable
from fcc_models.tables import activations, campaigns, results, revisions
from fcc_workers.bulk import any_of
from fcc_workers.services.status import CampaignRow

_JUDGED_BY = {"profile", "download_mbps", "upload_mbps", "rules"}

_previous = revisions.alias()
_LAST_TWO_REVISIONS = (
    select(
        campaigns,
        *revisions.c["definition", "corrects"],
        _previous.c.definition.label("previous_definition"),
        activations.c.revision.label("run_revision"),
        activations.c.ends_at.label("run_ends_at"),
        exists().where(results.c.campaign_id == campaigns.c.id).label("has_results"),
    )
    .join_from(campaigns, revisions)
    .join(_previous, _previous.c.campaign_id == campaigns.c.id)
    .outerjoin(activations, (activations.c.campaign_id == campaigns.c.id) & activations.c.state.in_(LIVE))
    .where(revisions.c.revision == campaigns.c.revision, _previous.c.revision == campaigns.c.revision - 1)
)


def describe_changes(tx: Connection, names: Sequence[str], now: datetime) -> list[Change]:
    """Compare each of these campaigns' latest revision with the one before it."""
    rows = {row.name: row for row in tx.execute(_LAST_TWO_REVISIONS.where(any_of(campaigns.c.name, names)))}
    return [_describe(rows[name], now) for name in names]


def _describe(campaign: CampaignRow, now: datetime) -> Change:
    found = differences(campaign.previous_definition, campaign.definition)
    applies_from, for_runs = _first_run(campaign, now)
    return Change(
        campaign=campaign.name,
        revision=campaign.revision,
        corrects=campaign.corrects,
        differences=found,
        applies_from=applies_from,
        applies_details=[*for_runs, *_for_past_results(campaign, found)],
    )


def _first_run(campaign: CampaignRow, now: datetime) -> tuple[datetime | None, list[Notice]]:
    """Return when the first run under the latest revision starts, if known, and notices that say so."""
    if campaign.state == State.ARCHIVED:
        return None, [notice("applies_at_once")]
    timetable, meanwhile = Timetable.load(campaign.timetable), []
    starts_at = None if campaign.state == State.PAUSED else campaign.scheduled_at
    if campaign.state == State.RUNNING and campaign.run_revision:
        if campaign.run_revision == campaign.revision:
            return now, [notice("applies_in_open_window")]
        window = timetable.window_after(campaign.run_ends_at)
        starts_at = max(window.starts_at, campaign.run_ends_at) if window else None
        meanwhile = [notice("run_keeps_revision", revision=campaign.run_revision)]
    if not starts_at:
        return None, [notice("applies_when_activated"), *meanwhile]
    return starts_at, [notice("applies_from", start=local(starts_at, timetable.timezone)), *meanwhile]


def _for_past_results(campaign: CampaignRow, found: list[Difference]) -> Iterator[Notice]:
    """Say what the revision means for the results that the campaign has already."""
    keys = {difference.key.partition(".")[0] for difference in found}
    if campaign.corrects:
        yield notice("corrects_quarter", quarter=campaign.corrects)
    elif campaign.has_results and keys & _JUDGED_BY:
        yield notice("judges_whole_quarter")
    elif campaign.has_results and "replaces" in keys:
        yield notice("finished_quarters_stay")
    if campaign.has_results and "study_area" in keys:
        yield notice("past_study_area_stays")

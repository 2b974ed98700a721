"""A correction is a revision that also applies to a quarter that has been measured already."""

from datetime import datetime

from sqlalchemy import Connection, Text, exists, literal, select

from fcc_models.machines import activation
from fcc_models.quarter import Quarter, at_hour
from fcc_models.refusal import Refusal
from fcc_models.revisions import Stored, config_of
from fcc_models.schedule import Span
from fcc_models.tables import activations, results, revisions
from fcc_workers.engine.locking import Campaign


def check_correctable(tx: Connection, campaign: Campaign, quarter: Quarter, now: datetime) -> None:
    """Refuse to correct a quarter that has not begun, or in which the campaign had nothing to measure."""
    timezone = campaign.timetable.timezone
    span = Span(at_hour(quarter.first_day, 0, timezone), at_hour(quarter.following.first_day, 0, timezone))
    if span.starts_at > now:
        raise Refusal("correction_not_begun", field="correct", quarter=quarter)
    if not (_has_runs_or_results(tx, campaign.id, span) or _has_windows(tx, campaign.id, span)):
        raise Refusal("nothing_to_correct", field="correct", campaign=campaign.name, quarter=quarter)


def is_corrected(tx: Connection, campaign: Campaign, quarter: Quarter, definition: Stored) -> bool:
    """Whether this quarter has a correction, and it and every later revision hold this definition."""
    since = select(revisions.c.corrects, revisions.c.definition == definition).filter_by(
        campaign_id=campaign.id
    )
    for corrects, same in tx.execute(since.order_by(revisions.c.revision.desc())).all():
        if not same or corrects == str(quarter):
            return bool(same)
    return False


def _has_runs_or_results(tx: Connection, campaign_id: int, span: Span) -> bool:
    measured = exists().where(
        results.c.campaign_id == campaign_id,
        results.c.started_at >= span.starts_at,
        results.c.started_at < span.ends_at,
    )
    ran = exists().where(
        activations.c.campaign_id == campaign_id,
        activations.c.starts_at < span.ends_at,
        activations.c.ends_at > span.starts_at,
        (activations.c.command_seq > 0) | (activations.c.state == activation.State.MISSED),
    )
    return bool(tx.scalar(select(ran | measured)))


def _has_windows(tx: Connection, campaign_id: int, span: Span) -> bool:
    """Whether the schedule of any revision has a window in this span."""
    configs = (
        select(revisions.c.definition.op("-")(literal("locations", Text)))
        .filter_by(campaign_id=campaign_id)
        .distinct()
    )
    windows = [config_of(stored).timetable.window_after(span.starts_at) for stored in tx.scalars(configs)]
    return any(window and window.starts_at < span.ends_at for window in windows)

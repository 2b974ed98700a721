"""A correction is a revision that also applies to a quarter that has been measured already."""

from datetime import datetime

from sqlalchemy import Connection, Text, exists, literal, select

from fcc_models.evenings import days_span
from fcc_models.machines import activation
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal
from fcc_models.revisions import Stored, config_of
from fcc_models.schedule import Span
from fcc_models.slots import Revision
from fcc_models.tables import activations, results, revisions
from fcc_workers.engine.locking import Campaign


def check_correctable(tx: Connection, campaign: Campaign, quarter: Quarter, now: datetime) -> None:
    """Refuse to correct a quarter that has not begun, or in which the campaign had nothing to measure."""
    every = _revisions(tx, campaign.id)
    span = days_span(every, quarter.first_day, quarter.following.first_day)
    if span.starts_at > now:
        raise Refusal("correction_not_begun", field="correct", quarter=quarter)
    windows = (revision.config.timetable.window_after(span.starts_at) for revision in every)
    scheduled = any(window and window.starts_at < span.ends_at for window in windows)
    if not (scheduled or _has_runs_or_results(tx, campaign.id, span)):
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


def _revisions(tx: Connection, campaign_id: int) -> list[Revision]:
    config = revisions.c.definition.op("-")(literal("locations", Text))
    query = select(revisions.c.revision, revisions.c.created_at, config).filter_by(campaign_id=campaign_id)
    rows = tx.execute(query.order_by(revisions.c.revision))
    return [Revision(number, created_at, config_of(stored)) for number, created_at, stored in rows]

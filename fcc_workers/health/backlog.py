"""Find work that is stuck: commands, reports, failures, dead letters, and what we could not deliver.

Each kind is summed up in one problem, however many rows are stuck.
"""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Select, column, func, select, table, text, true
from sqlalchemy.dialects.postgresql import distinct_on

from fcc_models.definition import DEFAULT_ACS
from fcc_models.notices import notice
from fcc_models.tables import (
    alerts,
    campaigns,
    commands,
    dead_letters,
    deferred_reports,
    events,
    failures,
    revisions,
)
from fcc_workers.engine.commands import JOINED_COMMANDS, WAITING
from fcc_workers.engine.dead_letters import COUNTED
from fcc_workers.health.liveness import duration
from fcc_workers.health.problem import PATIENCE, Problem
from fcc_workers.settings import settings

# An alert or event that no worker has tried for this long is for a URL that was taken out of the settings.
TRIED_LATELY = 5 * PATIENCE
_TOTAL = func.count().over().label("total")
# The campaigns whose rows an old transaction has locked. A locked row's xmax is the transaction that holds
# the lock. PostgreSQL hides when another role's transaction began, so such a transaction counts as old,
# unless one of our own processes opened it.
_LONG_HELD: Select[str, int] = (
    select(campaigns.c.name, column("pid"))
    .join_from(campaigns, table("pg_stat_activity"), text("backend_xid = campaigns.xmax"))
    .where(text("coalesce(xact_start < clock_timestamp() - :patience, application_name <> 'fcc-workers')"))
    .order_by(campaigns.c.name)
)


def of_campaigns(tx: Connection, now: datetime, name: str | None) -> Iterator[Problem]:
    """Find the stuck work of all campaigns, or of the named one."""
    which = campaigns.c.name == name if name else true()
    yield from _waiting_commands(tx, now, which)
    yield from _locked_campaigns(tx, now, which)
    yield from _failures(tx, which)


def of_system(tx: Connection, now: datetime) -> Iterator[Problem]:
    """Find the stuck work that belongs to no campaign."""
    yield from _dead_letters(tx)
    yield from _waiting_alerts(tx, now)
    yield from _waiting_events(tx, now)


def _waiting_commands(tx: Connection, now: datetime, which: ColumnElement[bool]) -> Iterator[Problem]:
    """Find each ACS's oldest command that is late."""
    acss = revisions.c.acs_names
    total = func.count().over(partition_by=acss).label("total")
    late = (
        select(campaigns.c.name, *commands.c["type", "created_at", "detail"], acss, total)
        .select_from(JOINED_COMMANDS)
        .where(WAITING, commands.c.created_at < now - PATIENCE, which)
    )
    for oldest in tx.execute(late.order_by(acss, *commands.c["created_at", "id"]).ext(distinct_on(acss))):
        names = "" if oldest.acs_names == [DEFAULT_ACS] else ", ".join(oldest.acs_names)
        waited = duration((now - oldest.created_at).total_seconds())
        said = notice(
            "commands_waiting" if oldest.total > 1 else "command_waiting",
            acs=notice("the_acs_named" if names else "the_acs", names=names),
            type=oldest.type,
            campaign=oldest.name,
            waited=waited,
            count=oldest.total,
            cause=notice(
                "command_last_error" if oldest.detail else "command_not_tried", detail=oldest.detail
            ),
        )
        yield Problem("command_waiting", said, oldest.name, names)


def _locked_campaigns(tx: Connection, now: datetime, which: ColumnElement[bool]) -> Iterator[Problem]:
    """Find a campaign whose row stays locked: by its reports that wait, or else by the lock's holder."""
    late = select(campaigns.c.name, deferred_reports.c.created_at).where(
        campaigns.c.id == deferred_reports.c.campaign_id,
        deferred_reports.c.created_at < now - PATIENCE,
        which,
    )
    if oldest := tx.execute(late.order_by(deferred_reports.c.created_at).limit(1)).first():
        waited = duration((now - oldest.created_at).total_seconds())
        said = notice("locked_reports_wait", campaign=oldest.name, waited=waited)
        yield Problem("campaign_locked", said, oldest.name)
    elif held := tx.execute(_LONG_HELD.where(which), {"patience": PATIENCE}).first():
        yield Problem(
            "campaign_locked", notice("campaign_locked", pid=held.pid, campaign=held.name), held.name
        )


def _failures(tx: Connection, which: ColumnElement[bool]) -> Iterator[Problem]:
    stored = select(campaigns.c.name, *failures.c["stage", "message"], _TOTAL).join_from(failures, campaigns)
    if latest := tx.execute(stored.where(which).order_by(failures.c.failed_at.desc()).limit(1)).first():
        code = "stored_failures" if latest.total > 1 else "stored_failure"
        said = notice(
            code, stage=latest.stage, campaign=latest.name, count=latest.total, message=latest.message
        )
        yield Problem("failures", said, latest.name)


def _dead_letters(tx: Connection) -> Iterator[Problem]:
    total, newest = tx.execute(select(func.count(), func.max(dead_letters.c.created_at)).where(COUNTED)).one()
    if total:
        yield Problem("dead_letters", notice("dead_letters", count=total), occasion=str(newest.date()))


def _waiting_alerts(tx: Connection, now: datetime) -> Iterator[Problem]:
    failing = (alerts.c.due_at > now - TRIED_LATELY) & alerts.c.detail.is_not(None)
    late = select(*alerts.c["destination", "detail"]).where(failing, alerts.c.created_at < now - PATIENCE)
    latest_try = late.order_by(alerts.c.destination, alerts.c.due_at.desc())
    for destination, detail in tx.execute(latest_try.ext(distinct_on(alerts.c.destination))):
        said = notice("alerts_waiting", destination=destination, cause=detail)
        yield Problem("alerts_waiting", said, occasion=destination)


def _waiting_events(tx: Connection, now: datetime) -> Iterator[Problem]:
    """Find late events. Without FCC_EVENTS_URL they are no problem, unless some worker has tried lately."""
    tried_lately = events.c.due_at > now - TRIED_LATELY
    late = select(func.count(), func.max(events.c.detail).filter(tried_lately))
    total, detail = tx.execute(late.where(events.c.created_at < now - PATIENCE)).one()
    if detail or (total and settings().events_url):
        cause = detail or "no worker has tried to send them"
        yield Problem("events_waiting", notice("events_waiting", count=total, cause=cause))

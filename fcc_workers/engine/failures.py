"""A row that failed alone: its message and stack trace, and the back-off that lets the others carry on."""

from datetime import datetime, timedelta
from traceback import format_exception, format_exception_only
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, any_, bindparam, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from fcc_models.fields import storable
from fcc_models.tables import campaigns, commands, failures
from fcc_workers.engine.bulk import IDS, NOW

Stage = Literal["transition", "command"]
SECOND = timedelta(seconds=1)


def may_try(campaign_id: ColumnElement[int], stage: Stage) -> ColumnElement[bool]:
    """Every claim's guard. The parameter `only` is None, or the part of a failed batch to be tried."""
    only = bindparam("only", type_=IDS.type)
    backing_off = exists().where(
        failures.c.campaign_id == campaign_id, failures.c.stage == stage, failures.c.retry_at > NOW
    )
    return ~backing_off & (only.is_(None) | (campaign_id == any_(only)))


def summary(error: BaseException) -> str:
    return storable(format_exception_only(error)[0].partition("\n")[0][:1000])


def store(
    tx: Connection,
    now: datetime,
    campaign_id: int,
    stage: Stage,
    error: BaseException,
    first_wait: timedelta = SECOND,
) -> None:
    """The wait doubles with each failure, up to sixty times the first."""
    latest = {
        "message": summary(error),
        "traceback": storable("".join(format_exception(error))),
        "failed_at": now,
    }
    doubled = func.least(func.power(2, func.least(failures.c["count"], 6)), 60)
    tx.execute(
        insert(failures)
        .values(campaign_id=campaign_id, stage=stage, count=1, retry_at=now + first_wait, **latest)
        .on_conflict_do_update(
            constraint=failures.primary_key,
            set_={"count": failures.c["count"] + 1, "retry_at": now + doubled.op("*")(first_wait), **latest},
        )
    )


def listed(tx: Connection) -> list[dict[str, Any]]:
    shown = failures.c["message", "traceback", "count", "stage", "failed_at"]
    query = select(campaigns.c.name.label("campaign"), *shown).join_from(failures, campaigns)
    return [dict(row) for row in tx.execute(query.order_by(campaigns.c.name, failures.c.stage)).mappings()]


def retry(tx: Connection, now: datetime) -> int:
    """End every back-off, so that the next ticks try again. Returns how many failures are stored."""
    backing_off = commands.c.done_at.is_(None) & commands.c.lease.is_(None) & (commands.c.due_at > now)
    tx.execute(update(commands).where(backing_off).values(due_at=now))
    return tx.execute(update(failures).values(retry_at=now)).rowcount

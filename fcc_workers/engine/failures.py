"""Store why a campaign's transition or command failed, and hold it back so that the others carry on."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from traceback import format_exception, format_exception_only
from typing import Literal

from sqlalchemy import ColumnElement, Connection, any_, bindparam, exists, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from fcc_models.api.health import ListedFailure
from fcc_models.fields import storable
from fcc_models.tables import campaigns, commands, failures
from fcc_workers.bulk import IDS, NOW, any_of

Stage = Literal["transition", "command", "probe"]
SECOND = timedelta(seconds=1)


def may_try(campaign_id: ColumnElement[int], stage: Stage) -> ColumnElement[bool]:
    """Build the condition that every claim adds: the campaign is not backing off after a failure.

    Unless the statement's parameter `only` is None, the campaign must also be among those ids.
    """
    only = bindparam("only", type_=IDS.type)
    backing_off = exists().where(
        failures.c.campaign_id == campaign_id, failures.c.stage == stage, failures.c.retry_at > NOW
    )
    return ~backing_off & (only.is_(None) | (campaign_id == any_(only)))


def doubled(wait: timedelta, attempts: ColumnElement[int], at_most: int) -> ColumnElement[timedelta]:
    """Build a back-off in SQL: `wait`, doubled for each attempt, up to `at_most` times its length."""
    factor = func.power(2, func.least(attempts, at_most.bit_length()))  # A larger power could overflow.
    return func.least(factor, at_most).op("*")(wait)


def summary(error: BaseException) -> str:
    """Return the error's type and the first line of its message."""
    return storable(format_exception_only(error)[0].partition("\n")[0][:1000])


def store(
    tx: Connection,
    now: datetime,
    campaign_ids: Sequence[int],
    stage: Stage,
    error: BaseException,
    first_wait: timedelta = SECOND,
) -> None:
    """Store this error as each campaign's failure. Its wait doubles, up to sixty times the first."""
    latest = {
        "message": summary(error),
        "traceback": storable("".join(format_exception(error))),
        "failed_at": now,
    }
    retry_at = now + doubled(first_wait, failures.c["count"], at_most=60)
    first = {"stage": stage, "count": 1, "retry_at": now + first_wait, **latest}
    rows = (
        select(campaigns.c.id, *(literal(value, failures.c[name].type) for name, value in first.items()))
        .where(any_of(campaigns.c.id, campaign_ids))
        .order_by(campaigns.c.id)
        # The foreign key's own check would wait for a campaign that another client holds.
        .with_for_update(read=True, key_share=True, skip_locked=True)
    )
    tx.execute(
        insert(failures)
        .from_select(["campaign_id", *first], rows)
        .on_conflict_do_update(
            constraint=failures.primary_key,
            set_={"count": failures.c["count"] + 1, "retry_at": retry_at, **latest},
        )
    )


def listed(tx: Connection, offset: int = 0, limit: int | None = None) -> list[ListedFailure]:
    """Read the stored failures in the order of their campaigns' names, which no retry reshuffles."""
    query = select(campaigns.c.name.label("campaign"), failures).join_from(failures, campaigns)
    rows = tx.execute(query.order_by(campaigns.c.name, failures.c.stage).offset(offset).limit(limit))
    return [ListedFailure.model_validate(dict(row)) for row in rows.mappings()]


def retry(tx: Connection, now: datetime) -> int:
    """End every back-off, so that the next ticks try again. Return how many failures are stored."""
    backing_off = commands.c.done_at.is_(None) & commands.c.lease.is_(None) & (commands.c.due_at > now)
    tx.execute(update(commands).where(backing_off).values(due_at=now))
    return tx.execute(update(failures).values(retry_at=now)).rowcount

"""Lease the commands that are next for their campaigns, for the bridge to send. Expire those too late."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from secrets import token_hex
from typing import NamedTuple

from sqlalchemy import Connection, case, exists, func, select, update

from fcc_models.tables import activations, campaigns, commands, failures, revisions
from fcc_workers.engine.bulk import any_of
from fcc_workers.engine.commands import IN_FULL, WAITING, expires_at, finish
from fcc_workers.engine.failures import may_try
from fcc_workers.engine.ticks import Outcome, Pass
from fcc_workers.settings import settings

MAX_BYTES = 4_000_000  # In one call to the ACS, unless a single command is larger.
ENVELOPE_BYTES = 500  # More than a command takes besides its definition.


class Due(NamedTuple):
    id: int
    type: str
    campaign_id: int
    campaign: str
    size: int
    expired: bool
    suspect: bool


_other = commands.alias("other")
_of_its_campaign = _other.c.campaign_id == commands.c.campaign_id
# No command is sent before the one ahead of it is done, so no STOP overtakes its ACTIVATE.
NEXT_IN_LINE = commands.c.seq == (
    select(func.min(_other.c.seq)).where(_of_its_campaign, _other.c.done_at.is_(None)).scalar_subquery()
)
# A STOP directly follows its ACTIVATE in a campaign's commands. If that expired, there is nothing to stop.
_NEVER_ACTIVATED = (commands.c.type == "STOP") & (
    select(_other.c.outcome == "expired")
    .where(
        _of_its_campaign, _other.c.seq < commands.c.seq, _other.c.activation_id == commands.c.activation_id
    )
    .order_by(_other.c.seq.desc())
    .limit(1)
    .scalar_subquery()
    .is_(True)
)
_FAILED_BEFORE = exists().where(
    failures.c.campaign_id == commands.c.campaign_id, failures.c.stage == "command"
)


def claim(tx: Connection, now: datetime, limit: int, only: Sequence[int] | None) -> dict[int, Due]:
    query = (
        select(
            *commands.c["id", "type", "campaign_id"],
            campaigns.c.name,
            case((commands.c.type == "ACTIVATE", revisions.c.size), else_=0) + ENVELOPE_BYTES,
            (expires_at() <= now) | _NEVER_ACTIVATED,
            _FAILED_BEFORE,
        )
        .select_from(IN_FULL)
        .where(
            WAITING,
            commands.c.due_at <= now,
            NEXT_IN_LINE,
            may_try(commands.c.campaign_id, "command", now, only),
        )
        .order_by(commands.c.type.desc(), commands.c.due_at)  # STOPs first.
        .limit(limit)
        .with_for_update(key_share=True, skip_locked=True, of=commands)
    )
    return {row.campaign_id: Due._make(row) for row in tx.execute(query).all()}


def apply(tx: Connection, now: datetime, claimed: Sequence[Due]) -> Outcome:
    if expired := [due.id for due in claimed if due.expired]:
        finish(tx, now, expired, "expired")

    wanted = [due for due in claimed if not due.expired]
    fitting = sum(total <= MAX_BYTES for total in accumulate(due.size for due in wanted))
    leased, lease = wanted[: max(fitting, 1)], token_hex(8)
    if leased:
        runs_out = func.least(now + timedelta(seconds=settings().command_lease_seconds), expires_at())
        theirs = any_of(commands.c.id, (due.id for due in leased)) & (
            activations.c.id == commands.c.activation_id
        )
        tx.execute(update(commands).where(theirs).values(lease=lease, due_at=runs_out))

    # Commands that have failed alone travel apart, so that they cannot fail a healthy batch again.
    parts = (
        [[d.id, d.type, d.campaign] for d in leased if d.suspect == suspect] for suspect in (False, True)
    )
    return Outcome(
        {"leased": len(leased), "expired": len(expired)},
        for_the_bridge=[{"lease": lease, "commands": part} for part in parts if part],
        more=bool(expired) or len(leased) < len(wanted),
    )


PASS = Pass("outbox", claim, apply, stage="command")

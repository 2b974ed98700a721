"""Lease each campaign's next command for the bridge to send, or expire it if it is too late to send."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from secrets import token_hex
from typing import NamedTuple

from sqlalchemy import ARRAY, Connection, Text, all_, any_, bindparam, case, exists, func, select, update

from fcc_models.tables import activations, campaigns, commands, failures, revisions
from fcc_workers.bulk import IDS, NOW
from fcc_workers.engine.commands import EXPIRES_AT, JOINED_COMMANDS, ROUTE, WAITING, expire
from fcc_workers.engine.failures import may_try
from fcc_workers.engine.ticks import Pass, PassResult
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
    failed_before: bool
    route: str


_other = commands.alias("other")
_of_its_campaign = _other.c.campaign_id == commands.c.campaign_id
_waits_too = _of_its_campaign & _other.c.done_at.is_(None)
# No command is sent before the one ahead of it is done, so no STOP overtakes its ACTIVATE.
NEXT_IN_LINE = commands.c.seq == select(func.min(_other.c.seq)).where(_waits_too).scalar_subquery()
# But once a campaign has moved to another ACS, the old one's failures hold up only the old one's commands.
_its_activation, _its_revision = activations.alias("its_activation"), revisions.alias("its_revision")
_PASSES_A_FAILING_ACS = exists().where(_waits_too, _other.c.attempts > 0) & ~exists(
    select(_other.c.id)
    .select_from(_other.join(_its_activation).join(_its_revision))
    .where(_waits_too, _other.c.seq < commands.c.seq, _its_revision.c.acs_names == revisions.c.acs_names)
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


_DUE = (
    select(
        *commands.c["id", "type", "campaign_id"],
        campaigns.c.name,
        case((commands.c.type == "ACTIVATE", revisions.c.size), else_=0) + ENVELOPE_BYTES,
        (EXPIRES_AT <= NOW) | _NEVER_ACTIVATED,
        _FAILED_BEFORE,
        ROUTE,
    )
    .select_from(JOINED_COMMANDS)
    .where(WAITING, commands.c.due_at <= NOW, may_try(commands.c.campaign_id, "command"))
    .order_by(commands.c.type.desc(), commands.c.due_at)  # STOPs first.
    .limit(bindparam("limit"))
    .with_for_update(key_share=True, skip_locked=True, of=commands)
)
_CLAIM = _DUE.where(NEXT_IN_LINE)
_CLAIM_AROUND_TROUBLE = _DUE.where(
    NEXT_IN_LINE | _PASSES_A_FAILING_ACS, all_(bindparam("busy", type_=ARRAY(Text))) != ROUTE
)
_LEASE = (
    update(commands)
    .where(commands.c.id == any_(IDS), activations.c.id == commands.c.activation_id)
    .values(lease=bindparam("token"), due_at=func.least(bindparam("until", type_=NOW.type), EXPIRES_AT))
)


def claim(
    tx: Connection,
    now: datetime,
    limit: int,
    only: Sequence[int] | None,
    busy: Sequence[str] = (),
    woken: bool = False,
) -> dict[int, Due]:
    """Claim the commands that are due, except those for the `busy` routes, which can take no more now.

    A tick that a request has `woken` is in a hurry. It leaves the rare command that may pass a failing ACS to
    beat's next tick, because looking for one takes PostgreSQL longer to plan.
    """
    query = _CLAIM if woken and not busy else _CLAIM_AROUND_TROUBLE
    rows = tx.execute(query, {"now": now, "limit": limit, "only": only, "busy": list(busy)}).all()
    return {due.campaign_id: due for due in map(Due._make, rows)}


def apply(tx: Connection, now: datetime, claimed: Sequence[Due]) -> PassResult:
    if expired := [due.id for due in claimed if due.expired]:
        expire(tx, expired)

    wanted = [due for due in claimed if not due.expired]
    fitting = sum(total <= MAX_BYTES for total in accumulate(due.size for due in wanted))
    leased, lease = wanted[: max(fitting, 1)], token_hex(8)
    if leased:
        until = now + timedelta(seconds=settings().command_lease_seconds)
        tx.execute(_LEASE, {"ids": [due.id for due in leased], "token": lease, "until": until})

    # A message has one route. Commands that have failed before go apart, so that they cannot fail the others.
    messages = defaultdict(list)
    for due in leased:
        messages[due.failed_before, due.route].append([due.id, due.type, due.campaign])
    return PassResult(
        {"leased": len(leased), "expired": len(expired)},
        bridge_messages=[
            {"lease": lease, "route": route, "commands": part, "retried": retried}
            for (retried, route), part in sorted(messages.items())
        ],
        more=bool(expired) or len(leased) < len(wanted),
    )


PASS = Pass("outbox", claim, apply, stage="command")

"""A command's life in the outbox. It is done when the ACS has answered or it has expired, and only then."""

import random
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import (
    Connection,
    Interval,
    Select,
    Text,
    any_,
    bindparam,
    case,
    cast,
    delete,
    exists,
    func,
    select,
    update,
)

from fcc_models.fields import storable
from fcc_models.machines.activation import Event, allows
from fcc_models.tables import activations, campaigns, commands, failures, revisions
from fcc_workers import db
from fcc_workers.engine import failures as stored_failures
from fcc_workers.engine import locking
from fcc_workers.engine.bulk import IDS, NOW, any_of
from fcc_workers.engine.transitions import Transitions
from fcc_workers.settings import settings

MAX_BACK_OFF_SECONDS = 30
WAITING = commands.c.done_at.is_(None)
IN_FULL = (
    commands.join(activations)
    .join(campaigns, campaigns.c.id == commands.c.campaign_id)
    .join(
        revisions,
        (revisions.c.campaign_id == campaigns.c.id) & (revisions.c.revision == activations.c.revision),
    )
)


class Command(NamedTuple):
    row_id: int
    type: str
    campaign: str
    campaign_id: int
    revision: int
    activation_id: str
    seq: int
    starts_at: datetime
    ends_at: datetime
    definition: str | None  # An ACTIVATE's, as JSON.

    @property
    def id(self) -> str:
        """As the ACS knows it. Unlike the row's id, it is never used again after a restore."""
        return f"{self.activation_id}-{self.seq}"


def _graces() -> timedelta:
    return timedelta(seconds=settings().overrun_grace_seconds + settings().stop_grace_seconds)


# An ACTIVATE expires at its activation's end, and a STOP when the watchdog stops waiting for its answer.
EXPIRES_AT = activations.c.ends_at + case(
    (commands.c.type == "STOP", bindparam("graces", type_=Interval, callable_=_graces)), else_=timedelta(0)
)

_LEASED: Select[*tuple[Any, ...]] = (
    select(
        *commands.c["id", "type"],
        *campaigns.c["name", "id"],
        *activations.c["revision", "id"],
        commands.c.seq,
        *activations.c["starts_at", "ends_at"],
        case((commands.c.type == "ACTIVATE", cast(revisions.c.definition, Text))),
    )
    .select_from(IN_FULL)
    .where(commands.c.id == any_(IDS), commands.c.lease == bindparam("lease"), EXPIRES_AT > NOW)
)


def leased(tx: Connection, now: datetime, lease: str, row_ids: Sequence[int]) -> list[Command]:
    """Those that are still to be sent under this lease."""
    return [
        Command._make(row) for row in tx.execute(_LEASED, {"ids": row_ids, "lease": lease, "now": now}).all()
    ]


_done = (
    update(commands)
    .where(commands.c.id == any_(IDS), commands.c.outcome.is_(None))
    .values(outcome=bindparam("how"), detail=bindparam("why"), done_at=NOW, lease=None)
    .returning(*commands.c["campaign_id", "activation_id", "seq"])
    .cte("done")
)
# A campaign whose command is done is no longer stuck.
_FINISH = delete(failures).where(failures.c.campaign_id == _done.c.campaign_id, failures.c.stage == "command")
_FINISH_ANSWERED = _FINISH.add_cte(
    update(activations)
    .where(activations.c.id == _done.c.activation_id, activations.c.command_seq == _done.c.seq)
    .values(accepted_at=NOW)
    .cte("heard")
)


def finish(
    tx: Connection, now: datetime, row_ids: Sequence[int], outcome: str, detail: str | None = None
) -> None:
    """Mark as done those that are not yet. The watchdog's timeouts start here, unless they expired."""
    statement = _FINISH if outcome == "expired" else _FINISH_ANSWERED
    tx.execute(statement, {"ids": row_ids, "how": outcome, "why": detail, "now": now})


def settle(tx: Connection, sent: Sequence[Command], refused: Mapping[str, str]) -> None:
    """Record the ACS's answer. A refused ACTIVATE fails its activation."""
    locking.hold(tx, [command.campaign_id for command in sent])
    now = db.now(tx)
    reasons = {command: storable(refused[command.id]) for command in sent if command.id in refused}
    if failed := {command: why for command, why in reasons.items() if command.type == "ACTIVATE"}:
        _fail_activations(tx, now, failed)
    for command, why in reasons.items():
        finish(tx, now, [command.row_id], "refused", why)
    finish(tx, now, [command.row_id for command in sent if command.id not in refused], "accepted")


def _fail_activations(tx: Connection, now: datetime, reasons: Mapping[Command, str]) -> None:
    theirs = any_of(campaigns.c.id, (command.campaign_id for command in reasons))
    locked = locking.lock(tx, theirs, any_of(activations.c.id, (one.activation_id for one in reasons)))
    with Transitions(tx, now, "ACS refusal") as move:
        for command, why in reasons.items():
            campaign = locked[command.campaign_id]
            [activation] = campaign.activations  # A message holds one command of a campaign.
            if allows(activation.state, Event.ACS_FAILED):
                move.activation(campaign, activation, Event.ACS_FAILED, detail=why)


def back_off(tx: Connection, lease: str, sent: Sequence[Command], error: Exception) -> None:
    """Give up the lease. The jitter is the batch's, so that it stays one batch."""
    seconds = func.least(func.power(2, func.least(commands.c.attempts, 5)), MAX_BACK_OFF_SECONDS)
    later = db.now(tx) + seconds.op("*")(timedelta(seconds=random.uniform(0.5, 1)))
    tx.execute(
        update(commands)
        .where(any_of(commands.c.id, (command.row_id for command in sent)), commands.c.lease == lease)
        .where(activations.c.id == commands.c.activation_id)
        .values(
            lease=None,
            attempts=commands.c.attempts + 1,
            due_at=func.least(later, EXPIRES_AT),
            detail=stored_failures.summary(error),
        )
    )


def blame(tx: Connection, command: Command, error: Exception) -> None:
    """Store the failure of a command that was sent alone, unless it has been done since."""
    if tx.scalar(select(commands.c.id).where(commands.c.id == command.row_id, WAITING).with_for_update()):
        # No wait of the failure's own: the command has its back-off.
        stored_failures.store(tx, db.now(tx), command.campaign_id, "command", error, first_wait=timedelta(0))


def any_due(tx: Connection) -> bool:
    return bool(tx.scalar(select(exists().where(WAITING, commands.c.due_at <= func.now()))))

"""Read and update the outbox. A command is done only when its ACS has answered it, or it has expired."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import (
    CTE,
    Connection,
    Delete,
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
    true,
    update,
)

from fcc_models.fields import storable
from fcc_models.machines.activation import Event, allows
from fcc_models.tables import activations, campaigns, commands, failures, probed_activations, revisions
from fcc_workers import db
from fcc_workers.bulk import IDS, NOW, any_of
from fcc_workers.engine import failures as stored_failures
from fcc_workers.engine import locking
from fcc_workers.engine.transitions import Transitions
from fcc_workers.settings import settings

MAX_BACK_OFF_SECONDS = 30
WAITING = commands.c.done_at.is_(None)
# Each command with its activation, its campaign, and the revision that the activation runs.
JOINED_COMMANDS = (
    commands.join(activations)
    .join(campaigns, campaigns.c.id == commands.c.campaign_id)
    .join(
        revisions,
        (revisions.c.campaign_id == campaigns.c.id) & (revisions.c.revision == activations.c.revision),
    )
)
PROBER = "the prober"  # No ACS can have this name.
# Where a command goes: to the ACS of the revision that its activation runs. That revision is fixed by the
# ACTIVATE, so a STOP goes the same way. Only the prober can run a sample on several ACSs. It also gets the
# STOP of whatever it runs, even if the ACS has since been removed or has changed its kind.
ROUTE = case(
    (func.cardinality(revisions.c.acs_names) > 1, PROBER),
    (
        (commands.c.type == "STOP")
        & select(true()).where(probed_activations.c.id == commands.c.activation_id).scalar_subquery(),
        PROBER,
    ),
    else_=revisions.c.acs_names[1],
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
    route: str  # An ACS's name, or PROBER.

    @property
    def id(self) -> str:
        """The id that the ACS sees. Unlike the row's id, it is never used again after a restore."""
        return f"{self.activation_id}-{self.seq}"


class CommandRefused(NamedTuple):
    """The ACS's refusal of one command."""

    reason: str
    retry: bool = True  # Whether the window of a refused ACTIVATE may be rejoined.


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
        ROUTE,
    )
    .select_from(JOINED_COMMANDS)
    .where(commands.c.id == any_(IDS), commands.c.lease == bindparam("lease"), EXPIRES_AT > NOW)
)


def leased(tx: Connection, now: datetime, lease: str, row_ids: Sequence[int]) -> list[Command]:
    """Load those of these commands that still hold this lease and have not expired."""
    return [
        Command._make(row) for row in tx.execute(_LEASED, {"ids": row_ids, "lease": lease, "now": now}).all()
    ]


_done = (
    update(commands)
    .where(commands.c.id == any_(IDS), commands.c.outcome.is_(None))
    .values(outcome=bindparam("how"), done_at=NOW, lease=None)
    .returning(*commands.c["campaign_id", "activation_id", "seq"])
)
_expired = _done.cte("expired")  # An expired command keeps its detail: its last attempt's error.
_answered = _done.values(detail=bindparam("why")).cte("answered")


def _clear_failure(done: CTE) -> Delete:
    return delete(failures).where(failures.c.campaign_id == done.c.campaign_id, failures.c.stage == "command")


_EXPIRE = _clear_failure(_expired)
# The watchdog's timeouts count from `accepted_at`.
_ANSWER = _clear_failure(_answered).add_cte(
    update(activations)
    .where(activations.c.id == _answered.c.activation_id, activations.c.command_seq == _answered.c.seq)
    .values(accepted_at=NOW)
    .cte("accepted")
)


def expire(tx: Connection, row_ids: Sequence[int]) -> None:
    """Mark these commands as never to be sent. The watchdog fails the activation of an expired ACTIVATE.

    The clock is read anew. Another tick may have expired an ACTIVATE since this one began, and that command's
    STOP must not be dated before it.
    """
    tx.execute(_EXPIRE, {"ids": row_ids, "how": "expired", "now": db.now(tx)})


def settle(tx: Connection, sent: Sequence[Command], refused: Mapping[str, CommandRefused]) -> None:
    """Record the ACS's answer to these commands. A refused ACTIVATE fails its activation.

    A command whose campaign another client keeps locked is left as it is, and so is sent again when its
    lease runs out.
    """
    failing = [one.activation_id for one in sent if one.type == "ACTIVATE" and one.id in refused]
    locked = locking.lock_available(tx, [command.campaign_id for command in sent], failing)
    now = db.now(tx)
    answers: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    with Transitions(tx, now, "ACS refusal") as move:
        for command in (one for one in sent if one.campaign_id in locked):
            if command.id not in refused:
                answers["accepted", None].append(command.row_id)
                continue
            campaign, (reason, retry) = locked[command.campaign_id], refused[command.id]
            answers["refused", storable(reason)].append(command.row_id)
            # Only activations with a refused ACTIVATE were loaded, and a message has one for a campaign.
            for activation in [one for one in campaign.activations if allows(one.state, Event.ACS_FAILED)]:
                move.activation(campaign, activation, Event.ACS_FAILED, detail=storable(reason), retry=retry)
    for (outcome, detail), row_ids in answers.items():
        tx.execute(_ANSWER, {"ids": row_ids, "how": outcome, "why": detail, "now": now})


def back_off(tx: Connection, lease: str, sent: Sequence[Command], error: Exception) -> None:
    """Record that sending these commands failed, give up their lease, and set the time of the next attempt.

    The whole batch gets the same jitter, so that it is sent again as one batch.
    """
    now = db.now(tx)
    first_wait = timedelta(seconds=random.uniform(0.5, 1))
    later = now + stored_failures.doubled(first_wait, commands.c.attempts, at_most=MAX_BACK_OFF_SECONDS)
    waiting = any_of(commands.c.id, (command.row_id for command in sent)) & WAITING
    # The error is stored even if the lease has run out, or a call that always outlasts it would never show.
    failed = tx.scalars(
        update(commands)
        .where(waiting)
        .values(detail=stored_failures.summary(error))
        .returning(commands.c.campaign_id)
    ).all()
    tx.execute(
        update(commands)
        .where(waiting, commands.c.lease == lease, activations.c.id == commands.c.activation_id)
        .values(lease=None, attempts=commands.c.attempts + 1, due_at=func.least(later, EXPIRES_AT))
    )
    if not db.is_outage(error):
        # The stored failure holds nothing back, because the command's `due_at` already does.
        stored_failures.store(tx, now, failed, "command", error, first_wait=timedelta(0))


def last_errors(tx: Connection, activation_ids: Sequence[str]) -> dict[str, str | None]:
    """Return why each activation's ACTIVATE, or a command that it waited behind, last failed to be sent."""
    error = (
        select(commands.c.detail)
        .where(commands.c.campaign_id == activations.c.campaign_id, commands.c.detail.is_not(None))
        .where(WAITING | ((commands.c.outcome == "expired") & (commands.c.done_at > activations.c.starts_at)))
        .order_by(commands.c.seq.desc())
        .limit(1)
    )
    query = select(activations.c.id, error.scalar_subquery()).where(any_of(activations.c.id, activation_ids))
    return dict(tx.execute(query).all())


_ANY_DUE = select(exists().where(WAITING, commands.c.due_at <= func.statement_timestamp()))


def any_due(tx: Connection) -> bool:
    """Return whether any command is waiting for the outbox tick."""
    return bool(tx.scalar(_ANY_DUE))

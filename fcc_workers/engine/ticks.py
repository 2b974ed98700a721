"""A pass is the work of one tick: it claims due rows, then applies a change to them, in one transaction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection, Text, bindparam, func, select
from sqlalchemy.dialects.postgresql import insert

from fcc_models.tables import ticks
from fcc_workers.bulk import NOW
from fcc_workers.engine.failures import Stage

Claimed = TypeVar("Claimed")


@dataclass(frozen=True)
class PassResult:
    """What a pass did. The runner logs the counts and sends the messages only after the commit."""

    counts: dict[str, int]
    bridge_messages: Sequence[dict[str, Any]] = ()
    more: bool = False  # Due rows are left, though the batch was not full.
    next_tick: str | None = None  # The name of another pass that has work to do.


@dataclass(frozen=True)
class Pass(Generic[Claimed]):
    """`claim(tx, now, limit, only)` locks due rows, by their campaign's id, for `apply(tx, now, claimed)`."""

    name: str
    claim: Callable[[Connection, datetime, int, Sequence[int] | None], Mapping[int, Claimed]]
    apply: Callable[[Connection, datetime, Sequence[Claimed]], PassResult]
    stage: Stage = "transition"


_name = bindparam("tick", type_=Text)
# If two ticks of one name run at once, only one records its time. Waiting for a frozen one would stall.
_unless_locked = select(_name, NOW).where(func.pg_try_advisory_xact_lock(func.hashtext("fcc tick " + _name)))
_MARK = insert(ticks).from_select(ticks.c.keys(), _unless_locked)
_MARK = _MARK.on_conflict_do_update(constraint=ticks.primary_key, set_={"committed_at": NOW})


def mark(tx: Connection, name: str, now: datetime) -> None:
    """Record that this tick ran. Health checks read this, as a worker that answers a ping may do no work."""
    tx.execute(_MARK, {"tick": name, "now": now})

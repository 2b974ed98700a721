"""The shape of a pass, which is what one tick does: a claim, then an apply, in the runner's transaction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection, Text, bindparam, func, select
from sqlalchemy.dialects.postgresql import insert

from fcc_models.tables import ticks
from fcc_workers.engine.bulk import NOW
from fcc_workers.engine.failures import Stage

Claimed = TypeVar("Claimed")


@dataclass(frozen=True)
class Outcome:
    """What the runner logs and sends, once the commit has made it true."""

    counts: dict[str, int]
    for_the_bridge: Sequence[dict[str, Any]] = ()
    more: bool = False  # Due rows are left, though the batch was not full.


@dataclass(frozen=True)
class Pass(Generic[Claimed]):
    """`claim(tx, now, limit, only)` locks due rows, by their campaign's id, for `apply(tx, now, claimed)`."""

    name: str
    claim: Callable[[Connection, datetime, int, Sequence[int] | None], Mapping[int, Claimed]]
    apply: Callable[[Connection, datetime, Sequence[Claimed]], Outcome]
    stage: Stage = "transition"


_name = bindparam("tick", type_=Text)
# Of two ticks at once, one leaves the mark. The other does not wait for it: it may be frozen.
_alone = select(_name, NOW).where(func.pg_try_advisory_xact_lock(func.hashtext("fcc tick " + _name)))
_MARK = insert(ticks).from_select(ticks.c.keys(), _alone)
_MARK = _MARK.on_conflict_do_update(constraint=ticks.primary_key, set_={"committed_at": NOW})


def mark(tx: Connection, name: str, now: datetime) -> None:
    """Health is judged by each tick's last commit, because a worker that answers a ping may do no work."""
    tx.execute(_MARK, {"tick": name, "now": now})

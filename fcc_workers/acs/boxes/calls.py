"""A box's side of its row: store what it says in a call, and give it the order that waits for it."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select, update

from fcc_models.api.boxes import BoxAnswer, BoxCall, BoxOrder, BoxStatus
from fcc_models.tables import boxes
from fcc_workers import db

LONGEST_BETWEEN_CALLS = timedelta(seconds=120)  # Of a box that works and can reach us.

_LOCK = select(boxes).where(boxes.c.token_digest == bindparam("digest")).with_for_update()
_SAVE = update(boxes).where(boxes.c.name == bindparam("box"))


def answer(tx: Connection, token_digest: str, call: BoxCall) -> tuple[str, BoxAnswer] | None:
    """Return the box's name and what to tell it, or None if no box has this token."""
    if not (box := tx.execute(_LOCK, {"digest": token_digest}).first()):
        return None
    now, order = db.now(tx), None
    status = call.model_dump(include=set(BoxStatus.model_fields))
    changes: dict[str, Any] = {"last_seen": now, "status": status, "summoned": False}
    if call.outcome and call.outcome.number == box.number:
        if box.taken_by == call.run and not box.outcome:
            changes["outcome"] = call.outcome.model_dump()
    elif call.running is None and _may_take(box, call.run, now):
        changes |= {"taken_by": call.run, "taken_at": now}
        order = BoxOrder(number=box.number, within=(box.start_by - now).total_seconds(), **box.test)
    tx.execute(_SAVE, {"box": box.name, **changes})
    stop = call.running is not None and (call.running != box.number or box.stopped)
    return box.name, BoxAnswer(order=order, stop=stop)


def _may_take(box: Row[Any], run: str, now: datetime) -> bool:
    """Whether to give the box its order. `run` changes each time the box's program starts.

    A box that lost our answer gets the order again. A box that has restarted does not: it may have begun.
    """
    return is_open(box, now) and box.taken_by in (None, run) and not box.outcome


def is_open(box: Row[Any], now: datetime) -> bool:
    """Whether the box's order may still be started."""
    return bool(box.test) and not box.stopped and now < box.start_by


def is_silent(box: Row[Any], now: datetime) -> bool:
    return box.last_seen is None or now - box.last_seen > LONGEST_BETWEEN_CALLS

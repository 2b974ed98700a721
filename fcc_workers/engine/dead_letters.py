"""Reports that could not be used, each kept whole and once, with the reason."""

import json
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, select

from fcc_models.tables import dead_letters
from fcc_workers import db
from fcc_workers.engine.bulk import any_of, batch, insert_all

_ADD = insert_all(dead_letters)
_ADD = _ADD.on_conflict_do_update(index_elements=["digest"], set_={"reason": _ADD.excluded.reason})


class DeadLetter(NamedTuple):
    id: int
    reason: str
    report: Any
    simulated: bool


def keep(tx: Connection, rejected: Sequence[tuple[object, str]], simulated: bool) -> None:
    rows, same = {}, {"simulated": simulated, "created_at": db.now(tx)}
    for report, reason in rejected:
        # Celery's JSON also carries instants and bytes, hence the default.
        digest = sha256(json.dumps(report, default=str, sort_keys=True).encode()).hexdigest()
        rows[digest] = {"digest": digest, "report": json.dumps(report, default=str), "reason": reason, **same}
    tx.execute(_ADD, batch(list(rows.values())))


def read(tx: Connection, after: int = 0, limit: int | None = None) -> list[DeadLetter]:
    """Oldest first."""
    query = select(dead_letters).where(dead_letters.c.id > after).order_by(dead_letters.c.id).limit(limit)
    return [
        DeadLetter(row.id, row.reason, json.loads(row.report), row.simulated) for row in tx.execute(query)
    ]


def remove(tx: Connection, ids: Sequence[int]) -> None:
    tx.execute(delete(dead_letters).where(any_of(dead_letters.c.id, ids)))

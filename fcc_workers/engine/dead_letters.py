"""Reports that could not be used, each kept whole and once, with the reason."""

import json
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, select, true, update

from fcc_models.tables import dead_letters
from fcc_workers import db
from fcc_workers.bulk import any_of, batch, insert_all

COUNTED = dead_letters.c.dismissed_at.is_(None)  # Nobody has dismissed it, so it is a problem.

_ADD = insert_all(dead_letters, ["digest", "report", "reason", "simulated", "created_at"])
_ADD = _ADD.on_conflict_do_update(index_elements=["digest"], set_={"reason": _ADD.excluded.reason})


class StoredReport(NamedTuple):
    id: int
    reason: str
    text: str  # The report's JSON.
    simulated: bool

    @property
    def report(self) -> Any:
        return json.loads(self.text)


def keep(tx: Connection, rejected: Sequence[tuple[object, str]], simulated: bool) -> None:
    """Store each (report, reason). A report that is already stored only gets the newer reason."""
    rows, same = {}, {"simulated": simulated, "created_at": db.now(tx)}
    for report, reason in rejected:
        # Celery's JSON also carries instants and bytes, hence the default.
        digest = sha256(json.dumps(report, default=str, sort_keys=True).encode()).hexdigest()
        rows[digest] = {"digest": digest, "report": json.dumps(report, default=str), "reason": reason, **same}
    tx.execute(_ADD, batch(list(rows.values())))


def read(tx: Connection, after: int = 0, limit: int | None = None) -> list[StoredReport]:
    """Read the dead letters with ids above `after`, oldest first."""
    query = select(dead_letters).where(dead_letters.c.id > after).order_by(dead_letters.c.id).limit(limit)
    return [StoredReport(row.id, row.reason, row.report, row.simulated) for row in tx.execute(query)]


def count(tx: Connection) -> int:
    """Count the dead letters that are not dismissed."""
    return tx.execute(select(func.count()).where(COUNTED)).scalar_one()


def dismiss(tx: Connection, now: datetime, ids: Sequence[int] | None) -> int:
    """Stop counting these dead letters, or with None all. Return how many were counted until now."""
    which = true() if ids is None else any_of(dead_letters.c.id, ids)
    return tx.execute(update(dead_letters).where(COUNTED, which).values(dismissed_at=now)).rowcount


def unknown(tx: Connection, ids: Sequence[int]) -> set[int]:
    """Return those of the ids that no dead letter has."""
    return set(ids) - set(tx.scalars(select(dead_letters.c.id).where(any_of(dead_letters.c.id, ids))))


def remove(tx: Connection, ids: Sequence[int]) -> None:
    tx.execute(delete(dead_letters).where(any_of(dead_letters.c.id, ids)))

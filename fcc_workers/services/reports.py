"""Take an ACS's reports, and deal with the dead letters: the reports that could not be used."""

import json
from typing import Any

from sqlalchemy import Connection, Row, func, select, true

from fcc_models import tables
from fcc_models.actor import OPERATE, READ, REPORT, Actor
from fcc_models.api.base import NoArguments
from fcc_models.api.reports import (
    DeadLetter,
    DeadLetters,
    DeadLettersRequest,
    Dismiss,
    Dismissed,
    Ingested,
    Replayed,
    Reports,
)
from fcc_models.fields import storable
from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.engine import dead_letters, ingest
from fcc_workers.services.paging import page
from fcc_workers.services.service import service, service_without_transaction

REPLAY_BATCH = 1000


@service(REPORT, urgent=True)
def report(tx: Connection, actor: Actor, request: Reports) -> Ingested:
    """Take an ACS's progress reports and results."""
    return ingest.ingest(tx, request.reports, f"ACS report, {actor.cause}", only_acs=actor.acs)


@service(READ)
def list_dead_letters(tx: Connection, actor: Actor, request: DeadLettersRequest) -> DeadLetters:
    """List the reports that could not be used, oldest first, each with the reason."""
    letter, which = tables.dead_letters.c, true() if request.all else dead_letters.COUNTED
    found = page(tx, select(tables.dead_letters).where(which), [letter.id], request, _dead_letter)
    total = tx.execute(select(func.count(letter.id)).where(which)).scalar_one()
    return DeadLetters(items=found.items, next=found.next, total=total)


@service(OPERATE)
def dismiss(tx: Connection, actor: Actor, request: Dismiss) -> Dismissed:
    """Stop counting dead letters as a problem. They are kept, and a replay still tries them."""
    if unknown := dead_letters.unknown(tx, request.ids):
        raise Refusal("unknown_dead_letter", id=min(unknown))
    return Dismissed(dismissed=dead_letters.dismiss(tx, db.now(tx), None if request.all else request.ids))


def _dead_letter(row: Row[*tuple[Any, ...]]) -> DeadLetter:
    report, dismissed = _strict(row.report), row.dismissed_at is not None
    return DeadLetter(id=str(row.id), reason=row.reason, report=report, dismissed=dismissed)


def _strict(report: str) -> object:
    """Parse a report into what strict JSON can hold: NaN becomes text, and a broken key is escaped."""
    return json.loads(
        report, parse_constant=str, object_hook=lambda pairs: {storable(key): pairs[key] for key in pairs}
    )


@service_without_transaction(OPERATE)
def replay(actor: Actor, request: NoArguments) -> Replayed:
    """Ingest the dead letters again. Those that are still bad stay, and count unless they were dismissed."""
    cause = f"replay by {actor.cause}" if actor.front == "cli" else f"replay, {actor.cause}"
    totals, after = Replayed(), 0
    while True:
        with db.transaction() as tx:  # One for each batch, so that no campaign stays locked for long.
            if not (letters := dead_letters.read(tx, after, REPLAY_BATCH)):
                totals.dead_lettered = dead_letters.count(tx)
                return totals
            after = letters[-1].id
            reports = [letter for letter in letters if not _is_a_whole_message(letter.report)]
            for ingested in ingest.replay(tx, reports, cause):
                totals.accepted += ingested.accepted
                totals.ignored += ingested.ignored


def _is_a_whole_message(kept: object) -> bool:
    """Recognise a message that a worker set aside. Ingesting it would only overwrite its true reason."""
    return isinstance(kept, dict) and kept.keys() == {"queue", "message"}

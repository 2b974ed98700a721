"""Add, list and remove test boxes, and answer their calls."""

import secrets

from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.postgresql import insert

from fcc_models.actor import OPERATE, READ, Actor
from fcc_models.api.base import Listing, Ok, Paged
from fcc_models.api.boxes import AddedBox, BoxAnswer, BoxCall, BoxName, BoxSummary, NewBox
from fcc_models.refusal import Refusal
from fcc_models.tables import boxes
from fcc_workers import db
from fcc_workers.acs.boxes import calls
from fcc_workers.services.accounts import digest
from fcc_workers.services.box_program import install_lines
from fcc_workers.services.paging import page
from fcc_workers.services.service import service

HOLD_SECONDS = 45  # An idle box's call is held this long. Proxies commonly give up after 60.


@service(OPERATE)
def add_box(tx: Connection, actor: Actor, request: NewBox) -> AddedBox:
    """Add a test box, and give its token."""
    token = f"fccbox_{secrets.token_urlsafe(32)}"
    new = insert(boxes).values(name=request.name, token_digest=digest(token))
    if not tx.scalar(new.on_conflict_do_nothing().returning(boxes.c.name)):
        raise Refusal("box_exists", name=request.name)
    return AddedBox(token=token, install=install_lines(request.url, token))


@service(OPERATE)
def remove_box(tx: Connection, actor: Actor, request: BoxName) -> Ok:
    """Remove a test box, which ends its token at once."""
    if not tx.execute(delete(boxes).filter_by(name=request.name)).rowcount:
        raise Refusal("unknown_box", name=request.name)
    return Ok()


@service(READ)
def list_boxes(tx: Connection, actor: Actor, request: Paged) -> Listing[BoxSummary]:
    """List the test boxes by name, with when each last called."""
    now = db.now(tx)
    return page(
        tx,
        select(boxes),
        [boxes.c.name],
        request,
        lambda box: BoxSummary(
            name=box.name, last_seen=box.last_seen, silent=calls.is_silent(box, now), **box.status or {}
        ),
    )


def answer_call(token: str, call: BoxCall) -> tuple[str, BoxAnswer] | None:
    """Give the name of the box that has this token, and our answer. A box's token opens nothing else."""
    with db.refuse_if_unavailable(), db.transaction() as tx:
        return calls.answer(tx, digest(token), call)


def summoned() -> set[str]:
    """Name the boxes whose held calls should end, so that they call again."""
    with db.refuse_if_unavailable(), db.transaction() as tx:
        return set(tx.scalars(select(boxes.c.name).where(boxes.c.summoned)))

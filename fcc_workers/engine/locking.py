"""The one way to get a campaign for changing: lock it first, then read its activations afresh.

The lock is FOR NO KEY UPDATE, so that inserting a row that refers to a campaign neither waits for it nor
hides it from a claim.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, select

from fcc_models.machines import activation, campaign
from fcc_models.schedule import Timetable
from fcc_models.tables import activations, campaigns
from fcc_workers.engine import failures
from fcc_workers.engine.bulk import any_of


@dataclass(slots=True)
class Activation:
    id: str
    campaign_id: int
    revision: int
    state: activation.State
    starts_at: datetime
    ends_at: datetime
    command_seq: int = 0
    stop_reason: activation.Reason | None = None
    accepted_at: datetime | None = None
    started_at: datetime | None = None
    stopped_at: datetime | None = None
    finished_at: datetime | None = None


@dataclass(slots=True)
class Campaign:
    id: int
    name: str
    state: campaign.State
    revision: int
    stored_timetable: str
    scheduled_at: datetime | None
    command_seq: int
    requested_at: datetime | None
    activations: list[Activation] = field(default_factory=list)  # Those that the caller asked for.

    @property
    def timetable(self) -> Timetable:
        return Timetable.load(self.stored_timetable)

    @property
    def live(self) -> Activation | None:
        return next((found for found in self.activations if found.state in activation.LIVE), None)


Where = ColumnElement[bool]
LIVE = activations.c.state.in_(activation.LIVE)
CAMPAIGNS = select(
    *campaigns.c[
        "id", "name", "state", "revision", "timetable", "scheduled_at", "command_seq", "requested_at"
    ]
)
_ACTIVATIONS = select(*(activations.c[column.name] for column in fields(Activation)))


def lock(tx: Connection, which: Where, with_activations: Where = LIVE) -> dict[int, Campaign]:
    """For requests, reports and the bridge: wait for each lock, in id order. Read the clock afterwards."""
    query = CAMPAIGNS.where(which).order_by(campaigns.c.id).with_for_update(key_share=True)
    return _read(tx, query, with_activations)


def claim(
    tx: Connection,
    due: Select[*tuple[Any, ...]],
    now: datetime,
    limit: int,
    only: Sequence[int] | None,
    with_activations: Where = LIVE,
) -> dict[int, Campaign]:
    """For ticks: pass over campaigns that are locked, or that are backing off after a failure."""
    query = due.where(failures.may_try(campaigns.c.id, "transition", now, only)).limit(limit)
    return _read(tx, query.with_for_update(key_share=True, skip_locked=True, of=campaigns), with_activations)


def _read(tx: Connection, query: Select[*tuple[Any, ...]], with_activations: Where) -> dict[int, Campaign]:
    locked = {row[0]: Campaign(*row) for row in tx.execute(query).all()}
    if locked:
        # A statement of its own, because one that locks still sees other tables as they were when it began.
        afresh = _ACTIVATIONS.where(any_of(activations.c.campaign_id, locked), with_activations)
        for row in tx.execute(afresh).all():
            locked[row.campaign_id].activations.append(Activation(*row))
    return locked

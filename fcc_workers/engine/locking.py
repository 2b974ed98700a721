"""The one way to get a campaign for changing: lock it first, then read its activations afresh.

The lock is FOR NO KEY UPDATE, so that inserting a row that refers to a campaign neither waits for it nor
hides it from a claim.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, any_, select

from fcc_models.machines import activation, campaign
from fcc_models.schedule import Timetable
from fcc_models.tables import activations, campaigns
from fcc_workers.engine import failures
from fcc_workers.engine.bulk import IDS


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
CAMPAIGNS = select(
    *campaigns.c[
        "id", "name", "state", "revision", "timetable", "scheduled_at", "command_seq", "requested_at"
    ]
)
_ACTIVATIONS = select(*(activations.c[column.name] for column in fields(Activation))).where(
    activations.c.campaign_id == any_(IDS)
)
_LIVE_ACTIVATIONS = _ACTIVATIONS.where(activations.c.state.in_(activation.LIVE))
_IN_ID_ORDER = CAMPAIGNS.order_by(campaigns.c.id).with_for_update(key_share=True)
_HOLD = _IN_ID_ORDER.with_only_columns(campaigns.c.id).where(campaigns.c.id == any_(IDS))
_MAY_TRY = failures.may_try(campaigns.c.id, "transition")


def lock(tx: Connection, which: Where, with_activations: Where | None = None) -> dict[int, Campaign]:
    """For requests, reports and the bridge: wait for each lock, in id order. Read the clock afterwards."""
    return _read(tx, tx.execute(_IN_ID_ORDER.where(which)).all(), with_activations)


def hold(tx: Connection, ids: Sequence[int]) -> None:
    """The same locks, for one who makes no transition and so need not read."""
    tx.execute(_HOLD, {"ids": ids})


def claim(
    tx: Connection,
    due: Select[*tuple[Any, ...]],
    now: datetime,
    limit: int,
    only: Sequence[int] | None,
    with_activations: Where | None = None,
) -> dict[int, Campaign]:
    """For ticks: pass over campaigns that are locked, or that are backing off after a failure."""
    query = due.where(_MAY_TRY).limit(limit).with_for_update(key_share=True, skip_locked=True, of=campaigns)
    return _read(tx, tx.execute(query, {"now": now, "only": only}).all(), with_activations)


def _read(tx: Connection, rows: Sequence[Row[*tuple[Any, ...]]], which: Where | None) -> dict[int, Campaign]:
    """With their live activations, unless `which` asks for others."""
    locked = {row[0]: Campaign(*row) for row in rows}
    if locked:
        # A statement of its own, because one that locks still sees other tables as they were when it began.
        afresh = _LIVE_ACTIVATIONS if which is None else _ACTIVATIONS.where(which)
        for row in tx.execute(afresh, {"ids": list(locked)}).all():
            locked[row.campaign_id].activations.append(Activation(*row))
    return locked

"""The one way to get a campaign for changing: lock it first, then read its activations afresh.

The lock is FOR NO KEY UPDATE, so that inserting a row that refers to a campaign neither waits for it nor
hides it from a claim.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, any_, bindparam, select

from fcc_models.machines import activation, campaign
from fcc_models.refusal import unknown_campaign
from fcc_models.schedule import Timetable
from fcc_models.tables import activations, campaigns
from fcc_workers.bulk import IDS, any_of
from fcc_workers.engine import failures

PATIENCE_SECONDS = 1  # Longer than our own transactions normally keep a campaign locked.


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
    rejoin: int = 0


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
    retired_at: datetime | None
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
        "id",
        "name",
        "state",
        "revision",
        "timetable",
        "scheduled_at",
        "command_seq",
        "requested_at",
        "retired_at",
    ]
)
_ACTIVATIONS = select(*(activations.c[column.name] for column in fields(Activation))).where(
    activations.c.campaign_id == any_(IDS)
)
_LIVE_ACTIVATIONS = _ACTIVATIONS.where(activations.c.state.in_(activation.LIVE))
_IN_ID_ORDER = CAMPAIGNS.order_by(campaigns.c.id).with_for_update(key_share=True)
_BY_NAME = _IN_ID_ORDER.where(campaigns.c.name == bindparam("name"))
_BY_IDS = CAMPAIGNS.where(campaigns.c.id == any_(IDS))
_UNLESS_LOCKED = _BY_IDS.with_for_update(key_share=True, skip_locked=True)
_MAY_TRY = failures.may_try(campaigns.c.id, "transition")


def lock(tx: Connection, which: Where, with_activations: Where | None = None) -> dict[int, Campaign]:
    """Lock and load the matching campaigns, waiting for each in id order. Read the clock only afterwards.

    Each comes with the activations that `with_activations` matches, or else with its live one.
    """
    return _read(tx, tx.execute(_IN_ID_ORDER.where(which)).all(), with_activations)


def lock_named(tx: Connection, name: str) -> Campaign:
    """Lock and load one campaign with its live activation, or refuse its name as unknown."""
    if not (locked := _read(tx, tx.execute(_BY_NAME, {"name": name}).all(), None)):
        raise unknown_campaign(name)
    return locked.popitem()[1]


def lock_available(
    tx: Connection, ids: Collection[int], activation_ids: Collection[str], seconds: float = PATIENCE_SECONDS
) -> dict[int, Campaign]:
    """Lock and load these campaigns, with these activations, leaving out any still locked after `seconds`.

    This is for work on many campaigns at once, which one campaign that another client holds must not stop.
    It polls, because a wait that times out would abort the transaction.
    """
    deadline, missing, rows = time.monotonic() + seconds, set(ids), list[Row[*tuple[Any, ...]]]()
    while True:
        rows += tx.execute(_UNLESS_LOCKED, {"ids": list(missing)}).all()
        missing -= {row.id for row in rows}
        if not missing or time.monotonic() >= deadline:
            break
        time.sleep(0.01)
    if not activation_ids:
        return {row.id: Campaign(*row) for row in rows}
    return _read(tx, rows, any_of(activations.c.id, activation_ids))


def claim(
    tx: Connection,
    due: Select[*tuple[Any, ...]],
    now: datetime,
    limit: int,
    only: Sequence[int] | None,
    with_activations: Where | None = None,
) -> dict[int, Campaign]:
    """Lock and load up to `limit` due campaigns for a tick, skipping any that are locked or backing off."""
    query = due.where(_MAY_TRY).limit(limit).with_for_update(key_share=True, skip_locked=True, of=campaigns)
    return _read(tx, tx.execute(query, {"now": now, "only": only}).all(), with_activations)


def _read(tx: Connection, rows: Sequence[Row[*tuple[Any, ...]]], which: Where | None) -> dict[int, Campaign]:
    """Turn locked rows into campaigns, each with the activations that `which` matches, or its live one."""
    locked = {row[0]: Campaign(*row) for row in rows}
    if locked:
        # A statement of its own, because one that locks still sees other tables as they were when it began.
        query = _LIVE_ACTIVATIONS if which is None else _ACTIVATIONS.where(which)
        for row in tx.execute(query, {"ids": list(locked)}).all():
            locked[row.campaign_id].activations.append(Activation(*row))
    return locked

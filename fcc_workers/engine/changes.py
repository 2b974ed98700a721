"""Collect what a batch of transitions decided, and write it in two statements at most."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

import orjson
from sqlalchemy import Connection, Executable, delete

from fcc_models.tables import activations, campaigns, commands, events, failures, history
from fcc_workers.bulk import batch, insert_all, update_all
from fcc_workers.engine.locking import Activation, Campaign

_COLUMNS = [column.name for column in fields(Activation)]
_UPDATE_ACTIVATIONS = update_all(
    activations, [name for name in _COLUMNS if name not in ("id", "campaign_id", "rejoin")]
)
_updated = update_all(campaigns, ["state", "scheduled_at", "command_seq"]).returning(campaigns.c.id).cte()
# A successful transition also clears the campaign's stored failure.
_UPDATE_CAMPAIGNS = delete(failures).where(
    failures.c.campaign_id == _updated.c.id, failures.c.stage == "transition"
)
_INSERTS = {
    "new_activations": insert_all(activations, _COLUMNS, "new_activations"),
    "new_commands": insert_all(commands, parameter="new_commands"),
    "new_history": insert_all(history, parameter="new_history"),
    "new_events": insert_all(events, ["activation_id", "created_at", "due_at"], "new_events"),
}


@cache
def _update_campaigns_and_insert(*names: str) -> Executable:
    """Update the campaigns and make the named inserts in one statement. Even an empty insert takes time."""
    return _UPDATE_CAMPAIGNS.add_cte(*(_INSERTS[name].cte(name) for name in names))


@dataclass
class Changes:
    campaigns: dict[int, Campaign] = field(default_factory=dict)
    activations: dict[str, Activation] = field(default_factory=dict)
    new_activations: dict[str, Activation] = field(default_factory=dict)
    commands: list[dict[str, Any]] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)

    def write(self, tx: Connection) -> None:
        campaign_rows = [
            {
                "id": one.id,
                "state": one.state,
                "scheduled_at": one.scheduled_at,
                "command_seq": one.command_seq,
            }
            for one in self.campaigns.values()
        ]
        existing = [one for one in self.activations.values() if one.id not in self.new_activations]
        ends = [
            {"activation_id": one.id, "created_at": one.finished_at, "due_at": one.finished_at}
            for one in self.activations.values()
            if one.finished_at
        ]
        new: dict[str, Sequence[object]] = {
            "new_activations": list(self.new_activations.values()),
            "new_commands": self.commands,
            "new_history": self.history,
            "new_events": ends,
        }
        if existing:  # First, because the old activation must stop being live before the new one is.
            tx.execute(_UPDATE_ACTIVATIONS, batch(existing))
        if campaign_rows:
            inserts = {name: _as_json(rows) for name, rows in new.items() if rows}
            tx.execute(_update_campaigns_and_insert(*inserts), {"batch": _as_json(campaign_rows), **inserts})


def _as_json(rows: Sequence[object]) -> str:
    """Encode rows with orjson, which takes a quarter of the time that `bulk.as_json` takes for these."""
    return orjson.dumps(rows).decode()

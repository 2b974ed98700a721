"""What a batch of transitions has decided, written in a number of statements that does not grow with it."""

from dataclasses import dataclass, field, fields
from typing import Any

from sqlalchemy import Connection, delete

from fcc_models.tables import activations, campaigns, commands, failures, history
from fcc_workers.engine.bulk import batch, insert_all, update_all
from fcc_workers.engine.locking import Activation, Campaign

_moved = update_all(campaigns, ["state", "scheduled_at", "command_seq"]).returning(campaigns.c.id).cte()
# A campaign that has moved is no longer stuck.
_MOVE_CAMPAIGNS = delete(failures).where(
    failures.c.campaign_id == _moved.c.id, failures.c.stage == "transition"
)
_MOVE_ACTIVATIONS = update_all(
    activations, [column.name for column in fields(Activation) if column.name not in ("id", "campaign_id")]
)
_ADD_ACTIVATIONS = insert_all(activations)
_ADD_COMMANDS = insert_all(commands)
_ADD_HISTORY = insert_all(history)


@dataclass
class Changes:
    campaigns: dict[int, Campaign] = field(default_factory=dict)
    activations: dict[str, Activation] = field(default_factory=dict)
    new_activations: dict[str, Activation] = field(default_factory=dict)
    commands: list[dict[str, Any]] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)

    def write(self, tx: Connection) -> None:
        moved = [
            {
                "id": one.id,
                "state": one.state,
                "scheduled_at": one.scheduled_at,
                "command_seq": one.command_seq,
            }
            for one in self.campaigns.values()
        ]
        older = [one for one in self.activations.values() if one.id not in self.new_activations]
        # Updates before inserts: the old activation must stop being live before the new one is.
        for statement, rows in (
            (_MOVE_CAMPAIGNS, moved),
            (_MOVE_ACTIVATIONS, older),
            (_ADD_ACTIVATIONS, list(self.new_activations.values())),
            (_ADD_COMMANDS, self.commands),
            (_ADD_HISTORY, self.history),
        ):
            if rows:
                tx.execute(statement, batch(rows))

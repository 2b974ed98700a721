"""The task on `fcc.acs`. It has its own worker, so that a slow ACS holds up no tick and no request."""

from collections.abc import Sequence
from typing import Any

from fcc_workers import db
from fcc_workers.acs import drivers
from fcc_workers.acs.bridge import deliver
from fcc_workers.celery import app
from fcc_workers.engine.commands import Command, any_due
from fcc_workers.settings import settings
from fcc_workers.tasks import sends
from fcc_workers.tasks.base import Tick


# The time limit ends a reply that trickles in for ever, which no timeout between bytes would.
@app.task(name="fcc.bridge", base=Tick, time_limit=int(2 * settings().command_lease_seconds) + 10)
def bridge(lease: str, commands: list[list[Any]]) -> dict[str, int]:
    """Each command is [row id, type, campaign]. All but the id is only for whoever looks at the queue."""

    def again(part: Sequence[Command]) -> None:
        sends.to_bridge(lease, [[command.row_id, command.type, command.campaign] for command in part])

    counts = deliver(drivers.chosen(), lease, [command[0] for command in commands], again)
    with db.transaction() as tx:
        waiting = any_due(tx)
    if waiting:
        sends.wake_outbox()
    return counts

"""The task on `fcc.acs`. It has its own worker, so that a slow ACS holds up no tick and no request."""

from collections.abc import Sequence
from typing import Any

from fcc_workers.acs import registry
from fcc_workers.acs.bridge import deliver
from fcc_workers.celery import app
from fcc_workers.engine.commands import Command
from fcc_workers.settings import settings
from fcc_workers.tasks import sends
from fcc_workers.tasks.base import Tick


# Every call to the ACS has its own deadline. The time limit is for whatever else may hang.
@app.task(name="fcc.bridge", base=Tick, time_limit=int(2 * settings().command_lease_seconds) + 10)
def bridge(lease: str, commands: list[list[Any]]) -> dict[str, int]:
    """Send leased commands to the ACS. Each is [row id, type, campaign], of which only the id is read."""

    def requeue(part: Sequence[Command]) -> None:
        sends.to_bridge(lease, [[command.row_id, command.type, command.campaign] for command in part])

    delivery = deliver(registry.driver(), lease, [command[0] for command in commands], requeue)
    if delivery.more_due:
        sends.wake_outbox()
    return delivery.counts

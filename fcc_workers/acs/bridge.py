"""Send one message's commands to the ACS, outside any transaction, and record what became of them."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from fcc_workers import db
from fcc_workers.engine import commands
from fcc_workers.engine.commands import Command, CommandRefused

TRIED_ALONE = 2  # Commands of a failed batch that are sent singly, to learn whether the ACS is up.
# A driver is given commands that all go to one webhook or to the prober, at most one for each campaign.
# - It returns its refusals by the commands' ids, and has accepted the other commands.
# - It raises to have every command sent again. ConnectionError means that no command got through.
# - It ignores a command whose seq is not above the last that it accepted for the same activation.
Driver = Callable[[Sequence[Command]], Mapping[str, CommandRefused]]
Requeue = Callable[[Sequence[Command]], None]


class Delivery(NamedTuple):
    counts: dict[str, int]
    more_due: bool  # Other commands are waiting, so the outbox tick is worth waking.


def deliver(driver: Driver, lease: str, row_ids: Sequence[int], requeue: Requeue) -> Delivery:
    """Send the commands that still hold this lease, and record the ACS's answer.

    If the driver raises, the failure is recorded and the error is raised again. `requeue` puts part of a
    failed batch back on the bridge's queue.
    """
    with db.transaction() as tx:
        batch = commands.leased(tx, db.now(tx), lease, row_ids)
        if not batch:
            return Delivery({}, commands.any_due(tx))
    try:
        refused = driver(batch)
    except Exception as error:
        _handle_failed_batch(driver, lease, batch, error, requeue)
        raise
    more_due = _record_answer(batch, refused)
    refusals = sum(command.id in refused for command in batch)
    return Delivery({"accepted": len(batch) - refusals, "refused": refusals}, more_due)


def _handle_failed_batch(
    driver: Driver, lease: str, batch: list[Command], error: Exception, requeue: Requeue
) -> None:
    """Find out whether one command or the ACS is at fault.

    If a command gets through alone, the ACS is up, and the rest are sent again in halves to isolate the bad
    one. If none does, the ACS is taken to be down, and the whole batch backs off.
    """
    rest = random.sample(batch, len(batch))  # So that a bad command is not the one tried alone every time.
    if len(batch) > 1 and not isinstance(error, ConnectionError):
        for _ in range(TRIED_ALONE):
            if _send_alone(driver, lease, rest.pop()):
                for half in filter(None, (rest[::2], rest[1::2])):
                    requeue(half)
                return
    _record_failure(lease, rest, error)


def _send_alone(driver: Driver, lease: str, command: Command) -> bool:
    """Send one command, record the outcome, and return whether the ACS answered."""
    try:
        refused = driver([command])
    except Exception as error:
        _record_failure(lease, [command], error)
        return False
    _record_answer([command], refused)
    return True


def _record_answer(sent: Sequence[Command], refused: Mapping[str, CommandRefused]) -> bool:
    """Record the ACS's answer, and return whether other commands are due."""

    def record(tx: Connection) -> bool:
        commands.settle(tx, sent, refused)
        return commands.any_due(tx)

    return db.retry_on_outage(record)


def _record_failure(lease: str, sent: Sequence[Command], error: Exception) -> None:
    db.retry_on_outage(lambda tx: commands.back_off(tx, lease, sent, error))

"""Carry one message's commands to the ACS, outside any transaction, and record what became of them."""

import random
from collections.abc import Callable, Sequence

from fcc_workers import db
from fcc_workers.acs.driver import Command, Driver
from fcc_workers.engine import commands

TRIED_ALONE = 2


def deliver(
    driver: Driver, lease: str, row_ids: Sequence[int], again: Callable[[Sequence[Command]], None]
) -> dict[str, int]:
    """A failure is raised, once it is recorded. `again` puts part of the batch back on the queue."""
    with db.transaction() as tx:
        batch = commands.leased(tx, db.now(tx), lease, row_ids)
    if not batch:
        return {}
    try:
        refused = driver(batch)
    except Exception as error:
        _take_apart(driver, lease, batch, error, again)
        raise
    db.patiently(lambda tx: commands.settle(tx, batch, refused))
    turned_down = sum(command.id in refused for command in batch)
    return {"accepted": len(batch) - turned_down, "refused": turned_down}


def _take_apart(
    driver: Driver,
    lease: str,
    batch: list[Command],
    error: Exception,
    again: Callable[[Sequence[Command]], None],
) -> None:
    """If a command gets through alone, the ACS is up and another is to blame. If none does, wait for it."""
    if len(batch) == 1:
        _failed_alone(lease, batch[0], error)
        return
    rest = random.sample(batch, len(batch))  # So that the same bad ones are not tried first every time.
    for _ in range(0 if isinstance(error, ConnectionError) else TRIED_ALONE):
        if _gets_through(driver, lease, rest.pop()):
            for half in filter(None, (rest[::2], rest[1::2])):
                again(half)
            return
    db.patiently(lambda tx: commands.back_off(tx, lease, rest, error))


def _gets_through(driver: Driver, lease: str, command: Command) -> bool:
    try:
        refused = driver([command])
    except Exception as error:
        _failed_alone(lease, command, error)
        return False
    db.patiently(lambda tx: commands.settle(tx, [command], refused))
    return True


def _failed_alone(lease: str, command: Command, error: Exception) -> None:
    with db.transaction() as tx:
        if not db.is_outage(error):
            commands.blame(tx, command, error)
        commands.back_off(tx, lease, [command], error)

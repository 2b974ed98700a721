"""Bring back the timers that were set while the database's clock was ahead.

Left alone, each would hold up its work until the clock had really got there. History keeps the instants at
which it was written, so a campaign that was moved in the future stays a problem until somebody activates it.
"""

from datetime import datetime, timedelta

from sqlalchemy import Connection, select, tuple_, update

from fcc_models.tables import activations, commands, failures
from fcc_workers.engine.commands import WAITING
from fcc_workers.settings import settings

MARGIN = timedelta(minutes=2)  # More than any back-off.


def reset_future_timers(tx: Connection, now: datetime) -> int:
    """Set to `now` each timer that is further ahead than we ever set one. Return how many there were."""
    horizon = now + timedelta(seconds=settings().command_lease_seconds) + MARGIN
    timers = [
        (commands.c.due_at, [WAITING]),
        (failures.c.retry_at, []),
        (activations.c.accepted_at, [activations.c.state.in_(["DISPATCHING", "STOPPING"])]),
    ]
    count = 0
    for timer, still_running in timers:
        key = timer.table.primary_key.columns
        ahead = select(*key).where(timer > horizon, *still_running).correlate(None)
        rows = tuple_(*key).in_(ahead.with_for_update(key_share=True, skip_locked=True))
        count += tx.execute(update(timer.table).where(rows).values({timer: now})).rowcount
    return count

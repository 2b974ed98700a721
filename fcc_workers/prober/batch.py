"""One batch of an ACS's devices, inside the caller's transaction: load, advance and store them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import inf

from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from fcc_models.tables import witnessed_speeds
from fcc_workers.engine.ingest import ingest
from fcc_workers.prober import store
from fcc_workers.prober.plan import seconds
from fcc_workers.prober.scheduler import advance_device
from fcc_workers.prober.state import Batch, CompletedCall, GatewayCall, NamedGateway
from fcc_workers.settings import settings


@dataclass(frozen=True)
class BatchResult:
    calls: list[GatewayCall]  # To be made after the commit.
    results: int  # How many slots it closed.
    idle_seconds: float  # Until the next device is due. Not above 0 if one is due already.
    backlog: bool  # The batch was full, and more devices are due.


def run_batch(
    tx: Connection,
    now: datetime,
    named: NamedGateway,
    work: Mapping[str, Sequence[CompletedCall]],
    *,
    may_call: bool,
) -> BatchResult:
    """Advance each device of `work`, which maps its id to the calls that have come back from it, if any.

    The caller holds `store.lock`, and read the clock after taking it.
    """
    gateway = named.gateway
    batch = Batch(now, gateway.simulated, now + seconds(gateway.call_seconds), may_call)
    if work:
        _set_limits(tx, batch, named, [call for completed in work.values() for call, _ in completed])
        devices, snapshot = store.load(tx, named.acs, work)
        for id, completed in work.items():
            advance_device(batch, devices[id], completed)
        store.save(tx, named.acs, devices.values(), snapshot)
    if batch.reports:
        ingest(tx, batch.reports, "prober", simulated=gateway.simulated)
    if batch.witnessed:
        tx.execute(insert(witnessed_speeds).values(batch.witnessed).on_conflict_do_nothing())
    due_at = store.next_due_at(tx, named.acs)
    idle_seconds = (due_at - now).total_seconds() if due_at else inf
    backlog = idle_seconds <= 0 and len(work) >= settings().batch_size
    return BatchResult(batch.calls, len(batch.reports), idle_seconds, backlog)


def _set_limits(tx: Connection, batch: Batch, named: NamedGateway, completed: Sequence[GatewayCall]) -> None:
    """Work out how many more sessions and speed tests the batch may begin. Simulated ones are not limited."""
    if batch.simulated:
        batch.sessions_free = batch.tests_per_server = inf
        return
    sessions, batch.tests_running = store.in_use(tx, named.acs, batch.now)
    # The sessions of the completed calls are over, though their rows do not say so yet.
    sessions -= sum(call.in_session and call.leased_until > batch.now for call in completed)
    batch.sessions_free = named.sessions - sessions
    batch.tests_per_server = settings().speed_tests_per_target

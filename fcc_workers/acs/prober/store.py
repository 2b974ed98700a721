"""The prober's rows, read and written a batch at a time."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import (
    Connection,
    Text,
    cast,
    delete,
    exists,
    func,
    select,
    tuple_,
    update,
)

from fcc_models.tables import probed_activations, probed_devices, probes
from fcc_workers.acs.prober.plan import load_plans
from fcc_workers.acs.prober.state import COLLECTING, Device, Job, Probe, Tries
from fcc_workers.engine.bulk import any_of, batch, rows_of, update_all

JOB, TRIES = TypeAdapter(Job), TypeAdapter(Tries)
KEY = ("activation_id", "location_id", "kind")

# Each probe as it was read, so that only those that changed are written.
Snapshot = dict[tuple[str, str, str], tuple[datetime, bytes]]
_UNTRIED = TRIES.dump_json(Tries())


def lock(tx: Connection) -> None:
    """One round at a time, since the limits span all devices. Rounds are short: no call is made in one."""
    tx.execute(select(func.pg_advisory_xact_lock(func.hashtext("fcc prober"))))


def in_use(tx: Connection, now: datetime) -> tuple[int, Counter[str]]:
    """The sessions in flight, and the speed tests on each test server."""
    device = probed_devices.c
    in_session = (device.leased_until > now) & device.job["step"].astext.not_in(COLLECTING)
    counts = select(device.server, func.count(), func.count().filter(in_session))
    rows = tx.execute(counts.where(device.job.is_not(None)).group_by(device.server)).all()
    return sum(row[2] for row in rows), Counter({server: count for server, count, _ in rows if server})


def due(tx: Connection, now: datetime, limit: int) -> Sequence[str]:
    device = probed_devices.c
    return tx.scalars(
        select(device.id).where(device.due_at <= now).order_by(device.due_at).limit(limit)
    ).all()


def next_due_at(tx: Connection) -> datetime | None:
    due_at: datetime | None = tx.scalar(select(func.min(probed_devices.c.due_at)))
    return due_at


def load(tx: Connection, ids: Collection[str]) -> tuple[dict[str, Device], Snapshot]:
    d, p, a = probed_devices.c, probes.c, probed_activations.c
    found = select(d.id, d.number, d.due_at, cast(d.job, Text), d.server, d.leased_until)
    devices = {
        id: Device(id, number, due_at, JOB.validate_json(job) if job else None, server, leased_until, [])
        for id, number, due_at, job, server, leased_until in tx.execute(found.where(any_of(d.id, ids)))
    }
    wanted = select(p.activation_id, p.location_id, p.kind, p.device, p.slot_at, cast(p.tries, Text))
    rows = tx.execute(wanted.where(any_of(p.device, ids))).all()
    theirs = select(a.id, a.plan, a.stopped_at).where(any_of(a.id, {row[0] for row in rows}))
    activations = {id: (load_plans(plan), stopped_at) for id, plan, stopped_at in tx.execute(theirs)}
    snapshot: Snapshot = {}
    for activation_id, location_id, kind, device, slot_at, stored in rows:
        plans, stopped_at = activations[activation_id]
        tries = TRIES.validate_json(stored) if stored else Tries()
        probe = Probe(activation_id, location_id, kind, device, slot_at, tries, plans[kind], stopped_at)
        devices[device].probes.append(probe)
        snapshot[probe.key] = slot_at, TRIES.dump_json(tries) if stored else _UNTRIED
    return devices, snapshot


def save(tx: Connection, devices: Collection[Device], snapshot: Snapshot) -> None:
    names = ("number", "due_at", "job", "server", "leased_until")
    rows = [{name: getattr(device, name) for name in ("id", *names)} for device in devices]
    tx.execute(update_all(probed_devices, names), batch(rows))
    kept = {probe.key: probe for device in devices for probe in device.probes}
    changed = [
        {name: getattr(probe, name) for name in (*KEY, "slot_at")}
        | {"tries": None if tries == _UNTRIED else probe.tries}
        for key, probe in kept.items()
        if snapshot[key] != (probe.slot_at, tries := TRIES.dump_json(probe.tries))
    ]
    if changed:
        tx.execute(update_all(probes, ["slot_at", "tries"]), batch(changed))
    if done := [dict(zip(KEY, key, strict=True)) for key in snapshot.keys() - kept.keys()]:
        keys = tuple_(*probes.primary_key.columns)
        tx.execute(delete(probes).where(keys.in_(select(rows_of(probes, KEY)))), batch(done))


def finish_activations(tx: Connection, now: datetime, limit: int) -> list[dict[str, str]]:
    """Reports for those that are over and have no probe left, and so no open slot and no running test."""
    a = probed_activations.c
    idle = ~exists().where(probes.c.activation_id == a.id)
    over = select(a.id).where(a.due_at <= now, idle).limit(limit).correlate(None)
    finished = update(probed_activations).where(a.id.in_(over)).values(due_at=None)
    return [
        {"type": "stopped" if stopped_at else "completed", "activation_id": id}
        for id, stopped_at in tx.execute(finished.returning(a.id, a.stopped_at))
    ]

"""Read and write the prober's rows, a batch at a time. The caller takes `lock` first."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    ARRAY,
    Connection,
    Integer,
    Select,
    Text,
    any_,
    bindparam,
    cast,
    delete,
    exists,
    func,
    select,
    tuple_,
    update,
)

from fcc_models.tables import probed_activations, probed_devices, probes
from fcc_workers.bulk import NOW, batch, rows_of, update_all
from fcc_workers.prober.job_table import COLLECTING
from fcc_workers.prober.plan import load_plans
from fcc_workers.prober.state import DeviceJob, Probe, ProbedDevice, ProbeKey, Tries

JOB, TRIES = TypeAdapter(DeviceJob), TypeAdapter(Tries)
KEY = ("activation_id", "location_id", "kind")

# Each probe's slot and tries as they were read, so that only those that changed are written.
Snapshot = dict[ProbeKey, tuple[datetime, bytes]]
_UNTRIED = TRIES.dump_json(Tries())

_device, _probe, _activation = probed_devices.c, probes.c, probed_activations.c
_IDS = any_(bindparam("ids", type_=ARRAY(Text)))
_ACS = bindparam("of_acs", type_=Text)
_LIMIT = bindparam("limit", type_=Integer)
# In the order of the fields of `ProbedDevice` and `Probe`.
_DEVICE_COLUMNS = ("number", "due_at", "server", "leased_until", "download_mbps", "upload_mbps", "model")
_PROBE_COLUMNS = (*KEY, "device", "slot_at", "advertised_mbps")

_LOCK = select(func.pg_advisory_xact_lock(func.hashtext("fcc prober")))
_IN_SESSION = (_device.leased_until > NOW) & _device.job["step"].astext.not_in([*map(str, COLLECTING)])
_IN_USE = (
    select(_device.server, func.count(), func.count().filter(_IN_SESSION, _device.acs == _ACS))
    .where(_device.job.is_not(None))
    .group_by(_device.server)
)
_ACSS_DUE = select(_device.acs).where(_device.due_at <= NOW).distinct().order_by(_device.acs)
_DUE = (
    select(_device.id)
    .where(_device.acs == _ACS, _device.due_at <= NOW)
    .order_by(_device.due_at)
    .limit(_LIMIT)
)
_NEXT_DUE_AT = select(func.min(_device.due_at)).where(_device.acs == _ACS)
_DEVICES: Select[*tuple[Any, ...]] = select(
    _device.id, cast(_device.job, Text), *_device[_DEVICE_COLUMNS]
).where(_device.acs == _ACS, _device.id == _IDS)
_PROBES: Select[*tuple[Any, ...]] = select(*_probe[_PROBE_COLUMNS], cast(_probe.tries, Text)).where(
    _probe.acs == _ACS, _probe.device == _IDS
)
_PLANS = select(_activation.id, _activation.plan, _activation.stopped_at).where(_activation.id == _IDS)
_SAVE_DEVICES = update_all(probed_devices, [*_DEVICE_COLUMNS, "job"])
_SAVE_PROBES = update_all(probes, ["slot_at", "tries"])
_DELETE_PROBES = delete(probes).where(tuple_(*_probe[KEY]).in_(select(rows_of(probes, KEY))))
_ENDED = (
    select(_activation.id)
    .where(_activation.due_at <= NOW, ~exists().where(_probe.activation_id == _activation.id))
    .limit(_LIMIT)
)
_FINISH = (
    update(probed_activations)
    .where(_activation.id == _IDS)
    .values(due_at=None)
    .returning(_activation.id, _activation.stopped_at)
)


def lock(tx: Connection) -> None:
    """Let one transaction at a time work on the prober's rows, because a test server's limit spans them all.

    The lock is never held for long, since no call to the gateway is made inside a transaction.
    """
    tx.execute(_LOCK)


def in_use(tx: Connection, acs: str, now: datetime) -> tuple[int, Counter[str]]:
    """Count this ACS's sessions in flight, and the speed tests of all ACSs on each test server."""
    rows = tx.execute(_IN_USE, {"of_acs": acs, "now": now}).all()
    sessions = sum(in_session for _, _, in_session in rows)
    return sessions, Counter({server: jobs for server, jobs, _ in rows if server})


def acss_due_by(tx: Connection, instant: datetime) -> Sequence[str]:
    """The names of the ACSs that have a device due by then."""
    return tx.scalars(_ACSS_DUE, {"now": instant}).all()


def due_devices(tx: Connection, acs: str, now: datetime, limit: int) -> Sequence[str]:
    """The ids of the ACS's devices that are due, those that have waited longest first."""
    return tx.scalars(_DUE, {"of_acs": acs, "now": now, "limit": limit}).all()


def next_due_at(tx: Connection, acs: str) -> datetime | None:
    """When the ACS's first device is due, or None if none has anything left to do."""
    due_at: datetime | None = tx.scalar(_NEXT_DUE_AT, {"of_acs": acs})
    return due_at


def load(tx: Connection, acs: str, ids: Collection[str]) -> tuple[dict[str, ProbedDevice], Snapshot]:
    """Read these devices with their probes. Raises if a stored job, plan or record of tries is unreadable."""
    devices, wanted = {}, {"of_acs": acs, "ids": list(ids)}
    for id, stored_job, *columns in tx.execute(_DEVICES, wanted):
        devices[id] = ProbedDevice(id, JOB.validate_json(stored_job) if stored_job else None, *columns)
    rows = tx.execute(_PROBES, wanted).all()
    found = tx.execute(_PLANS, {"ids": list({row[0] for row in rows})})
    activations = {id: (load_plans(plans), stopped_at) for id, plans, stopped_at in found}
    snapshot: Snapshot = {}
    for activation_id, location_id, kind, device_id, slot_at, advertised, stored_tries in rows:
        plans, stopped_at = activations[activation_id]
        tries = TRIES.validate_json(stored_tries) if stored_tries else Tries()
        probe = Probe(
            activation_id, location_id, kind, device_id, slot_at, advertised, tries, plans[kind], stopped_at
        )
        devices[device_id].probes.append(probe)
        snapshot[probe.key] = slot_at, TRIES.dump_json(tries) if stored_tries else _UNTRIED
    return devices, snapshot


def save(tx: Connection, acs: str, devices: Collection[ProbedDevice], snapshot: Snapshot) -> None:
    """Write the devices and those of their probes that changed, and delete the probes that they dropped."""
    names = ("id", *_DEVICE_COLUMNS, "job")
    rows = [{"acs": acs} | {name: getattr(device, name) for name in names} for device in devices]
    tx.execute(_SAVE_DEVICES, batch(rows))
    kept = {probe.key: probe for device in devices for probe in device.probes}
    changed = []
    for key, probe in kept.items():
        tries = TRIES.dump_json(probe.tries)
        if snapshot[key] != (probe.slot_at, tries):
            stored_tries = None if tries == _UNTRIED else probe.tries
            changed.append({**_key_columns(key), "slot_at": probe.slot_at, "tries": stored_tries})
    if changed:
        tx.execute(_SAVE_PROBES, batch(changed))
    if dropped := snapshot.keys() - kept.keys():
        tx.execute(_DELETE_PROBES, batch([_key_columns(key) for key in dropped]))


def _key_columns(key: ProbeKey) -> dict[str, str]:
    return dict(zip(KEY, key, strict=True))


def ended_activations(tx: Connection, now: datetime, limit: int) -> Sequence[str]:
    """The ids of the activations that are over and have no probe left, so no open slot or running test."""
    return tx.scalars(_ENDED, {"now": now, "limit": limit}).all()


def finish(tx: Connection, ids: Sequence[str]) -> list[dict[str, str]]:
    """Mark these activations as finished, and return the reports that say so."""
    return [
        {"type": "stopped" if stopped_at else "completed", "activation_id": id}
        for id, stopped_at in tx.execute(_FINISH, {"ids": list(ids)})
    ]

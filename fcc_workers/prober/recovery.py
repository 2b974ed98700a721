"""What follows when the prober itself raises on one device, or on reporting one activation's end.

The error is stored against each campaign concerned, where `fcc failures` and the problems show it. A device
is then repaired: it loses its job, whatever cannot be read is replaced, and the slots it cost say why.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from pydantic import ValidationError
from sqlalchemy import ColumnElement, Connection, Select, Text, cast, delete, null, select, update

from fcc_models.definition import Definition
from fcc_models.tables import (
    activations,
    campaigns,
    failures,
    probed_activations,
    probed_devices,
    probes,
    revisions,
)
from fcc_workers.engine import failures as stored_failures
from fcc_workers.engine.ingest import ingest
from fcc_workers.prober import slot_results, store
from fcc_workers.prober.effects import apply_event
from fcc_workers.prober.events import Happened
from fcc_workers.prober.gateway import Cause, Failure
from fcc_workers.prober.job_table import Event
from fcc_workers.prober.plan import dump_plans, load_plans, make_plans
from fcc_workers.prober.state import Batch, NamedGateway, ProbedDevice

BACK_OFF = timedelta(minutes=1)
# A failure stays listed this long after it last happened, so that one which healed at once is still seen.
LISTED_FOR = 5 * BACK_OFF


def back_off_device(tx: Connection, now: datetime, acs: str, id: str, error: Exception) -> None:
    """Store a device's error, and keep the device out of the next batches. Its row may be unreadable."""
    wanted_by = activations.c.id.in_(_activations_of(acs, id))
    _store_failure(tx, now, wanted_by, f"ACS {acs}, device {id}", error)
    tx.execute(update(probed_devices).filter_by(acs=acs, id=id).values(due_at=now + BACK_OFF))


def back_off_activation(tx: Connection, now: datetime, id: str, error: Exception) -> None:
    """Store why an activation's end could not be reported, and put off the next try."""
    _store_failure(tx, now, activations.c.id == id, f"the end of activation {id}", error)
    tx.execute(update(probed_activations).filter_by(id=id).values(due_at=now + BACK_OFF))


def forget_old_failures(tx: Connection, now: datetime) -> None:
    """Delete the prober's failures that have stopped recurring."""
    tx.execute(delete(failures).where(failures.c.stage == "probe", failures.c.failed_at < now - LISTED_FOR))


def _activations_of(acs: str, id: str) -> Select[str]:
    return select(probes.c.activation_id).filter_by(acs=acs, device=id)


def _store_failure(
    tx: Connection, now: datetime, which_activations: ColumnElement[bool], subject: str, error: Exception
) -> None:
    named = RuntimeError(f"{subject}: {stored_failures.summary(error)}")
    named.__cause__ = error
    if campaign_ids := tx.scalars(
        select(activations.c.campaign_id).where(which_activations).distinct()
    ).all():
        stored_failures.store(tx, now, campaign_ids, "probe", named)


def repair_device(tx: Connection, now: datetime, named: NamedGateway, id: str, error: Exception) -> None:
    """Leave the device idle and readable, with the error as the cause of the slots that it has lost."""
    acs, simulated = named.acs, named.gateway.simulated
    job_lost = _discard_unreadable_job(tx, acs, id)
    replaced = [
        _discard_unreadable_tries(tx, acs, id),
        _rebuild_unreadable_plans(tx, acs, id, simulated=simulated),
    ]
    devices, snapshot = store.load(tx, acs, [id])
    device, batch = devices[id], Batch(now, simulated, lease_ends_at=now)
    failure = Failure(Cause.INTERNAL_ERROR, stored_failures.summary(error))
    if job_lost or device.job:
        _abandon_job(batch, device, failure)
    elif not any(replaced):  # Nothing is different now, so another try in the same slots would fail too.
        next_slots = (probe.plan.slots.end_at(now) for probe in device.probes if probe.plan.ends_at > now)
        device.leased_until = min([now + BACK_OFF, *next_slots])
    slot_results.fail_overdue(batch, device, lambda _slot: failure)
    for probe in device.probes:
        if probe.slot_at <= now:
            probe.tries.failure = probe.tries.failure or failure
    device.due_at = max(now, device.leased_until or now)
    store.save(tx, acs, [device], snapshot)
    ingest(tx, batch.reports, "prober", simulated=simulated)


def _abandon_job(batch: Batch, device: ProbedDevice, failure: Failure) -> None:
    """Fail the slot whose test may have run, and hold the device until a running speed test would be over."""
    # An unreadable job does not say which slot it was for, but only a speed test occupies a server.
    suspects = [
        probe
        for probe in device.probes
        if probe.tries.first_at and (probe.tries.cleared_until if device.server else probe.kind == "latency")
    ]
    deadlines = [probe.plan.deadline(batch.now) for probe in suspects if device.server]
    device.leased_until = max(deadlines, default=None)
    if device.job and device.job.probe in [probe.key for probe in device.probes]:
        apply_event(batch, device, device.probe_of(device.job), Happened(Event.INTERNAL_ERROR, failure))
    else:
        for probe in suspects:
            slot_results.fail(batch, probe, failure)
        device.job = device.server = None


def _discard_unreadable_job(tx: Connection, acs: str, id: str) -> bool:
    """Delete the device's job if its JSON cannot be read, and return whether that was so."""
    stored = tx.scalar(select(cast(probed_devices.c.job, Text)).filter_by(acs=acs, id=id))
    if unreadable := _is_unreadable(store.JOB.validate_json, stored):
        tx.execute(update(probed_devices).filter_by(acs=acs, id=id).values(job=null()))
    return unreadable


def _discard_unreadable_tries(tx: Connection, acs: str, id: str) -> bool:
    """Delete each unreadable record of tries, so that its slot starts afresh. Return whether any was."""
    rows = tx.execute(select(*probes.c[store.KEY], cast(probes.c.tries, Text)).filter_by(acs=acs, device=id))
    keys = [key for *key, stored in rows if _is_unreadable(store.TRIES.validate_json, stored)]
    for key in keys:
        tx.execute(update(probes).filter_by(**dict(zip(store.KEY, key, strict=True))).values(tries=null()))
    return bool(keys)


def _rebuild_unreadable_plans(tx: Connection, acs: str, id: str, *, simulated: bool) -> bool:
    """Plan the device's activations anew from their revisions where needed. Returns whether any needed it."""
    theirs = probed_activations.c.id.in_(_activations_of(acs, id))
    rows = tx.execute(select(probed_activations.c.id, probed_activations.c.plan).where(theirs))
    unreadable = [activation_id for activation_id, plan in rows if _is_unreadable(load_plans, plan or "")]
    for activation_id in unreadable:
        stored, practice, starts_at, ends_at = tx.execute(
            select(
                cast(revisions.c.definition, Text),
                campaigns.c.practice,
                *activations.c["starts_at", "ends_at"],
            )
            .join_from(activations, revisions)
            .join(campaigns, campaigns.c.id == activations.c.campaign_id)
            .where(activations.c.id == activation_id)
        ).one()
        definition = Definition.model_validate_json(stored)
        plans = make_plans(definition, starts_at, ends_at, simulated=simulated, practice=practice)
        tx.execute(update(probed_activations).filter_by(id=activation_id).values(plan=dump_plans(plans)))
    return bool(unreadable)


def _is_unreadable(parse: Callable[[str], object], stored: str | None) -> bool:
    try:
        if stored is not None:
            parse(stored)
    except ValidationError:
        return True
    return False

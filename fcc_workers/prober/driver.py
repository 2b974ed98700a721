"""Accept the bridge's ACTIVATE and STOP commands. They are only stored: the probe task carries them out."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select, tuple_, update

from fcc_models.definition import Definition, Location
from fcc_models.reports import Kind
from fcc_models.tables import activations, campaigns, probed_activations, probed_devices, probes, results
from fcc_workers import db
from fcc_workers.bulk import any_of, batch, insert_all, rows_of
from fcc_workers.engine.commands import Command, CommandRefused
from fcc_workers.engine.ingest import ingest
from fcc_workers.prober import store
from fcc_workers.prober.identity import DeviceIds, identify
from fcc_workers.prober.plan import Plans, dump_plans, make_plans
from fcc_workers.prober.state import NamedGateway

MIXED = CommandRefused("simulated and real devices cannot share a campaign", retry=False)


def accept(
    gateway_of: Callable[[str], NamedGateway], commands: Sequence[Command]
) -> Mapping[str, CommandRefused]:
    """Store the commands. Whatever is wrong with a device or an ACS shows in that device's results."""
    activates = [(c, Definition.model_validate_json(c.definition)) for c in commands if c.definition]
    names: dict[str, set[str]] = defaultdict(set)
    for _, definition in activates:
        for acs, locations in definition.locations_by_acs().items():
            names[acs].update(location.device for location in locations)
    named = {acs: gateway_of(acs) for acs in names}
    ids = identify(named, names)

    # Create refuses such a mixture too, but an ACS's kind can change afterwards.
    refused = {c.id: MIXED for c, definition in activates if len(_simulated(definition, named)) > 1}
    with db.transaction() as tx:
        store.lock(tx)
        now = db.now(tx)
        # Stops first: a campaign's next activation takes up the slots where its last one left off.
        if stops := [command for command in commands if command.type == "STOP"]:
            _stop(tx, now, stops)
        if accepted := [(c, definition) for c, definition in activates if c.id not in refused]:
            _activate(tx, now, accepted, named, ids)
    return refused


def _simulated(definition: Definition, named: Mapping[str, NamedGateway]) -> set[bool]:
    """Say whether the campaign's ACSs are simulated. A mixture gives both True and False."""
    return {named[acs].gateway.simulated for acs in definition.locations_by_acs()}


def _activate(
    tx: Connection,
    now: datetime,
    activates: Sequence[tuple[Command, Definition]],
    named: Mapping[str, NamedGateway],
    ids: DeviceIds,
) -> None:
    """Store a plan for each new activation and a probe for each of its tests, and report it as started."""
    theirs = any_of(campaigns.c.id, {command.campaign_id for command, _ in activates})
    practising = set(tx.scalars(select(campaigns.c.id).where(theirs, campaigns.c.practice)))
    plans = {}
    for c, definition in activates:
        [simulated], practice = _simulated(definition, named), c.campaign_id in practising
        plans[c.activation_id] = make_plans(
            definition, c.starts_at, c.ends_at, simulated=simulated, practice=practice
        )
    rows = [
        {"id": c.activation_id, "seq": c.seq, "plan": dump_plans(plans[c.activation_id]), "due_at": c.ends_at}
        for c, _ in activates
    ]
    # If the activation has a row already, this ACTIVATE is a repeat or was overtaken by its STOP.
    insert = insert_all(probed_activations).on_conflict_do_nothing().returning(probed_activations.c.id)
    new = set(tx.scalars(insert, batch(rows)))
    if not new:
        return
    wanted: list[dict[str, Any]] = [
        {
            "activation_id": command.activation_id,
            "location_id": location.location_id,
            "kind": kind,
            "acs": named[acs].acs,
            "device": ids.get((acs, location.device), location.device),
            "slot_at": plan.slots.start_at(plan.starts_at),
            "advertised_mbps": _advertised_mbps(location, kind),
        }
        for command, definition in activates
        if command.activation_id in new
        for acs, locations in definition.locations_by_acs().items()
        for location in locations
        for kind, plan in plans[command.activation_id].items()
    ]
    _skip_closed_slots(tx, wanted, plans)
    _wake_devices(tx, now, {(probe["acs"], probe["device"]) for probe in wanted}, ids)
    tx.execute(insert_all(probes), batch(wanted))
    ingest(tx, [{"type": "started", "activation_id": id} for id in sorted(new)], "prober")


def _advertised_mbps(location: Location, kind: Kind) -> float | None:
    speeds = {"download": location.advertised_download_mbps, "upload": location.advertised_upload_mbps}
    return speeds.get(kind)


def _wake_devices(tx: Connection, now: datetime, devices: set[tuple[str, str]], ids: DeviceIds) -> None:
    """Make these devices due, adding those that are new. Each is given as its ACS and its id."""
    serials = {(acs, id): name for (acs, name), id in ids.items() if name != id}
    insert = insert_all(probed_devices, ["acs", "id", "due_at", "serial"])
    changes = {"due_at": now, "serial": func.coalesce(insert.excluded.serial, probed_devices.c.serial)}
    rows = [{"acs": acs, "id": id, "due_at": now, "serial": serials.get((acs, id))} for acs, id in devices]
    tx.execute(insert.on_conflict_do_update(index_elements=["acs", "id"], set_=changes), batch(rows))


def _skip_closed_slots(tx: Connection, wanted: list[dict[str, Any]], plans: Mapping[str, Plans]) -> None:
    """Move each wanted probe past the slots that have a result already, from before a pause or a stop."""
    probe = rows_of(probes, [*store.KEY, "slot_at"])
    latest = (
        select(func.max(results.c.started_at).label("at"))
        .where(results.c.campaign_id == activations.c.campaign_id)
        .where(results.c.location_id == probe.c.location_id, results.c.kind == probe.c.kind)
        .where(results.c.started_at >= probe.c.slot_at, results.c.started_at < activations.c.ends_at)
        .lateral()
    )
    found = select(*(probe.c[name] for name in store.KEY), latest.c.at).select_from(
        probe.join(activations, activations.c.id == probe.c.activation_id).join(
            latest, latest.c.at.is_not(None)
        )
    )
    closed = {
        (row.activation_id, row.location_id, row.kind): row.at for row in tx.execute(found, batch(wanted))
    }
    for row in wanted:
        if at := closed.get((row["activation_id"], row["location_id"], row["kind"])):
            plan = plans[row["activation_id"]][row["kind"]]
            row["slot_at"] = plan.slots.start(plan.slots.number_at(at) + 1)


def _stop(tx: Connection, now: datetime, stops: Sequence[Command]) -> None:
    """Mark the activations as stopped, and make their devices due so that running tests are aborted.

    `stopped_at` is when the user asked, not when the STOP arrived: the next activation may have begun since.
    """
    ours = any_of(activations.c.id, [command.activation_id for command in stops])
    asked = dict(tx.execute(select(activations.c.id, activations.c.stopped_at).where(ours)).all())
    rows = [
        {"id": c.activation_id, "seq": c.seq, "stopped_at": asked.get(c.activation_id) or now, "due_at": now}
        for c in stops
    ]
    insert = insert_all(probed_activations)
    upsert = insert.on_conflict_do_update(
        index_elements=["id"],
        set_={name: insert.excluded[name] for name in ("seq", "stopped_at", "due_at")},
        where=probed_activations.c.seq < insert.excluded.seq,
    )
    stopped = tx.scalars(upsert.returning(probed_activations.c.id), batch(rows)).all()
    theirs = select(*probes.c["acs", "device"]).where(any_of(probes.c.activation_id, stopped))
    tx.execute(
        update(probed_devices).where(tuple_(*probed_devices.c["acs", "id"]).in_(theirs)).values(due_at=now)
    )

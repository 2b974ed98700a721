"""Find the id by which each ACS knows a device that a sample names, as by its serial number."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor, wait

from sqlalchemy import select

from fcc_models.tables import probed_devices
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.prober.gateway import Gateway

DeviceIds = Mapping[tuple[str, str], str]  # By the ACS's name and the sample's name for the device.
# An ACTIVATE waits no longer than this for an ACS's answer, because its other ACSs' devices wait with it.
PATIENCE_SECONDS = 2


def identify(gateways: Mapping[str, Gateway], names: Mapping[str, Collection[str]]) -> DeviceIds:
    """Ask all the ACSs at once. For one that gives no answer, use the ids that it gave before."""
    pool = ThreadPoolExecutor(len(names) or 1, "identify")
    asked = {acs: pool.submit(gateways[acs].identify, sorted(names[acs])) for acs in names}
    pool.shutdown(wait=False)
    wait(asked.values(), PATIENCE_SECONDS)
    ids: dict[tuple[str, str], str] = {}
    for acs, answer in asked.items():
        found = (answer.result() if answer.done() else None) or _remembered(acs, names[acs])
        ids |= {(acs, name): id for name, id in found.items()}
    return ids


def _remembered(acs: str, names: Collection[str]) -> dict[str, str]:
    device = probed_devices.c
    known = select(device.serial, device.id).where(device.acs == acs, any_of(device.serial, names))
    with db.transaction() as tx:
        return dict(tx.execute(known.order_by(device.number)).all())  # The one that was tested last wins.

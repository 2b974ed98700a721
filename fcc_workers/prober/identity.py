"""Find the id by which each ACS knows a device that a sample names, as by its serial number."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor, wait

from sqlalchemy import select

from fcc_models.tables import probed_devices
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.prober.state import NamedGateway

DeviceIds = Mapping[tuple[str, str], str]  # By the ACS's name and the sample's name for the device.
# How long an ACTIVATE waits for an ACS's answer. The campaign's devices on other ACSs wait as long.
PATIENCE_SECONDS = 2


def identify(named: Mapping[str, NamedGateway], names: Mapping[str, Collection[str]]) -> DeviceIds:
    """Ask all the ACSs at once. For one that gives no answer, use the ids that it gave before."""
    pool = ThreadPoolExecutor(len(names) or 1, "identify")
    asked = {acs: pool.submit(named[acs].gateway.identify, sorted(names[acs])) for acs in names}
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
        # If two devices have had one serial number, the device that was tested last wins.
        return dict(tx.execute(known.order_by(device.number)).all())

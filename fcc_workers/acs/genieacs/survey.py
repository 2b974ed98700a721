"""A survey reads which diagnostics a device has, and its routes and interfaces, into GenieACS's cache.

A survey takes a real router some seconds. GenieACS keeps what it found, so it is repeated only once a day,
after a change of firmware, and when the WAN's counters stand still.
"""

import json
from zlib import crc32

from fcc_workers.acs.genieacs import install, tasks, wan
from fcc_workers.acs.genieacs.datamodels import BYTE_COUNTS
from fcc_workers.acs.genieacs.devices import reread
from fcc_workers.acs.genieacs.nbi import Nbi
from fcc_workers.acs.genieacs.parameters import Router
from fcc_workers.prober.gateway import Cause, Failure

DID_NOT_RUN = Failure(Cause.TIMED_OUT, "its survey did not run")


def is_current(nbi: Nbi, router: Router) -> bool:
    """Say whether the device was surveyed today, on the firmware that it has now."""
    return router.surveyed == _stamp(nbi, router)


def run(nbi: Nbi, router: Router, key: str) -> Router | Failure:
    """Survey the device in a task with this key, and return it with all that was found."""
    # Of the diagnostics' parameters only the names are read. Values read in mid-test would mix two tests.
    plan = {"names": [f"{path}.*" for path in router.data_model.objects.values()], "values": _paths(router)}
    stamp = _stamp(nbi, router)
    if failure := tasks.run(nbi, router, key, ["fcc_survey", stamp, json.dumps(plan)]):
        return failure
    router = load(nbi, router)
    if router.surveyed == stamp:
        return router
    return install.NOT_INSTALLED if install.outdated(nbi) else DID_NOT_RUN


def load(nbi: Nbi, router: Router, *also: str) -> Router:
    """Fetch the device with what its last survey found, and the paths in `also`. It is not woken."""
    return reread(nbi, router, {path.partition(".*")[0] for path in (*_paths(router), *also)})


def _paths(router: Router) -> list[str]:
    model = router.data_model
    transports = (path for kind in BYTE_COUNTS for path in model.capability(kind, "Transports"))
    return [*model.identity, *transports, *wan.NEEDED_PATHS[model.name]]


def _stamp(nbi: Nbi, router: Router) -> int:
    """Make a checksum of the date and the firmware version that fits into a signed 32-bit parameter."""
    return crc32(f"{nbi.now().date()} {router.firmware!a}".encode()) // 2

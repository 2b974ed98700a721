"""Looks devices up in GenieACS, by id or by serial number."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from fcc_workers.acs.genieacs.datamodels import DATA_MODELS, OBJECTS
from fcc_workers.acs.genieacs.install import VIRTUAL_PARAMETERS
from fcc_workers.acs.genieacs.nbi import Nbi
from fcc_workers.acs.genieacs.parameters import Router
from fcc_workers.prober.gateway import Cause, Failure

# A device's id, in which GenieACS percent-encodes all but letters, digits and underscores. Only names of this
# form may go into an `$in` query, because a star there kills the NBI's worker.
ID = re.compile(r"[\w%]+(-[\w%]*)+", re.ASCII)
# With the projection, a query must fit into the 8 kB that nginx allows a request line.
QUERY_BYTES = 4000
PROJECTION = (
    "_deviceId",
    "_tags",
    *(f"VirtualParameters.fcc_{name}" for name in VIRTUAL_PARAMETERS),
    *(path for model in DATA_MODELS for path in (model.address, *model.identity)),
    *OBJECTS,
)


def find(nbi: Nbi, names: Iterable[str]) -> dict[str, Router | Failure]:
    """Find the device that each name means. Ids are tried first, because serial numbers have no index."""
    names, found = list(dict.fromkeys(names)), list[Router]()
    for ids in _batches([name for name in names if ID.fullmatch(name)]):
        found += nbi.find("devices", Router, {"_id": {"$in": ids}}, ",".join(PROJECTION))
    matches = {router.id: [router] for router in found}
    # As plain text, the NBI would read stars and slashes in a serial as patterns of its own.
    for patterns in _batches([re.escape(name) for name in names if name not in matches]):
        query = {"_deviceId._SerialNumber": {"$regex": f"^({'|'.join(patterns)})$"}}
        for router in nbi.find("devices", Router, query, ",".join(PROJECTION)):
            matches.setdefault(router.serial, []).append(router)
    return {name: _single_match(name, matches.get(name, [])) for name in names}


def reread(nbi: Nbi, router: Router, also: Iterable[str] = ()) -> Router:
    """Fetch the device again, with what is under the paths in `also`. If it is gone, return `router`."""
    found = nbi.find("devices", Router, {"_id": router.id}, ",".join([*PROJECTION, *also]))
    return found[0] if found else router


def _single_match(name: str, routers: Sequence[Router]) -> Router | Failure:
    if not routers:
        return Failure(Cause.UNKNOWN_DEVICE, f"GenieACS has no id or serial number {name!r}")
    if len(routers) > 1:
        ids = ", ".join(sorted(router.id for router in routers)[:5])
        return Failure(Cause.UNKNOWN_DEVICE, f"the serial number {name!r} is ambiguous: use one of {ids}")
    if not routers[0].parameter(routers[0].data_model.address).text:
        # Asking the NBI to wake such a device would kill its worker.
        return Failure(Cause.UNSUPPORTED, "it has given GenieACS no ConnectionRequestURL")
    return routers[0]


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    """Split the texts into lists that each take at most QUERY_BYTES of a URL."""
    batch, size = list[str](), 0
    for text in texts:
        cost = len(quote(json.dumps([text]), safe=""))
        if batch and size + cost > QUERY_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += cost
    if batch:
        yield batch

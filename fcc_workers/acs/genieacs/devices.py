"""Devices as GenieACS last saw them, found by id or by serial number."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, Field

from fcc_workers.acs.genieacs.datamodels import DATA_MODELS, DataModel
from fcc_workers.acs.genieacs.nbi import Nbi, Record
from fcc_workers.acs.prober.gateway import Cause, Failure
from fcc_workers.settings import settings

# GenieACS percent-encodes the rest. Other text must stay out of `$in`, where a star kills the NBI's worker.
ID = re.compile(r"[\w%]+(-[\w%]*)+", re.ASCII)
# With the projection, a query must fit into the 8 kB that nginx allows a request line.
QUERY_BYTES = 4000
NEVER = datetime.min.replace(tzinfo=UTC)


class Leaf(BaseModel, frozen=True):
    """A parameter. A device can put anything into it, so each reading of its value may be None."""

    value: object = Field(None, alias="_value")
    read_at: datetime = Field(NEVER, alias="_timestamp")
    writable: bool | None = Field(None, alias="_writable")

    @property
    def text(self) -> str | None:
        return self.value if isinstance(self.value, str) else None

    @property
    def count(self) -> int | None:
        """GenieACS gives a 64-bit number as text."""
        return int(str(self.value)) if re.fullmatch("[0-9]{1,20}", str(self.value)) else None

    @property
    def instant(self) -> datetime | None:
        try:
            return datetime.fromisoformat(self.text or "").astimezone(UTC)
        except (ValueError, OverflowError):
            return None


class Device(Record, frozen=True):
    serial: str = Field(validation_alias=AliasPath("_deviceId", "_SerialNumber"))
    product: str | None = Field(None, validation_alias=AliasPath("_deviceId", "_ProductClass"))
    tags: list[str] = Field([], alias="_tags")

    def leaf(self, path: str) -> Leaf:
        node = self.model_extra or {}
        for name in path.split("."):
            node = node.get(name, {})
        return Leaf.model_validate(node)

    @property
    def fence(self) -> int:
        """No diagnostic with this number or a lower one will start."""
        return self.leaf("VirtualParameters.fcc_fence").count or 0

    @property
    def armed(self) -> int:
        """The number of the last diagnostic that the device was asked to run."""
        return self.leaf("VirtualParameters.fcc_armed").count or 0

    @property
    def data_model(self) -> DataModel:
        return next((model for model in DATA_MODELS if self.leaf(model.address).text), DATA_MODELS[-1])

    @property
    def counter_paths(self) -> tuple[str, str]:
        return _both_ways(settings().wan_counters.get(self.product or "", self.data_model.received))


def _both_ways(received: str) -> tuple[str, str]:
    return received, "Sent".join(received.rsplit("Received", 1))


def find(nbi: Nbi, names: Iterable[str]) -> dict[str, Device | Failure]:
    """An id is never taken for a serial number. Those have no index, so they are looked for last."""
    names, found = list(dict.fromkeys(names)), list[Device]()
    for ids in _batches([name for name in names if ID.fullmatch(name)]):
        found += nbi.find("devices", Device, {"_id": {"$in": ids}}, _projection())
    matches = {device.id: [device] for device in found}
    # As plain text, the NBI would read stars and slashes in a serial as patterns of its own.
    for patterns in _batches([re.escape(name) for name in names if name not in matches]):
        query = {"_deviceId._SerialNumber": {"$regex": f"^({'|'.join(patterns)})$"}}
        for device in nbi.find("devices", Device, query, _projection()):
            matches.setdefault(device.serial, []).append(device)
    return {name: _only(name, matches.get(name, [])) for name in names}


def reread(nbi: Nbi, device: Device) -> Device:
    """As it was, if it has been deleted since."""
    return next(iter(nbi.find("devices", Device, {"_id": device.id}, _projection())), device)


def _only(name: str, devices: Sequence[Device]) -> Device | Failure:
    if not devices:
        return Failure(Cause.UNKNOWN_DEVICE, f"GenieACS has no id or serial number {name!r}")
    if len(devices) > 1:
        ids = ", ".join(sorted(device.id for device in devices)[:5])
        return Failure(Cause.UNKNOWN_DEVICE, f"the serial number {name!r} is ambiguous: use one of {ids}")
    if not devices[0].leaf(devices[0].data_model.address).text:
        # Asking the NBI to wake such a device would kill its worker.
        return Failure(Cause.UNSUPPORTED, "it has given GenieACS no ConnectionRequestURL")
    return devices[0]


def _projection() -> str:
    counters = [*(model.received for model in DATA_MODELS), *settings().wan_counters.values()]
    paths = {"_deviceId", "_tags", "VirtualParameters.fcc_fence", "VirtualParameters.fcc_armed"}
    paths.update(path for received in counters for path in _both_ways(received))
    paths.update(path for model in DATA_MODELS for path in (model.address, *model.objects.values()))
    return ",".join(sorted(paths))


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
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

"""A device and its parameters, as GenieACS last saw them."""

import json
import re
from datetime import UTC, datetime

from pydantic import AliasPath, BaseModel, Field

from fcc_workers.acs.genieacs.datamodels import DATA_MODELS, TR181, DataModel
from fcc_workers.acs.genieacs.nbi import Document, Record

NEVER = datetime.min.replace(tzinfo=UTC)
# What devices report for a time that they did not record. Later times, as in 1970, are usable.
UNKNOWN_TIMES = NEVER, datetime(1970, 1, 1, tzinfo=UTC)


class Parameter(BaseModel, frozen=True):
    """One parameter. A device can put anything into it, so each way to read its value may give None."""

    value: object = Field(None, alias="_value")
    read_at: datetime = Field(NEVER, alias="_timestamp")
    writable: bool | None = Field(None, alias="_writable")

    @property
    def exists(self) -> bool:
        return self.writable is not None or self.value is not None

    @property
    def text(self) -> str | None:
        """The value as text, without the quotes that some firmware puts around it."""
        return None if self.value is None else re.sub(r"""^(['"])(.*)\1$""", r"\2", str(self.value).strip())

    @property
    def count(self) -> int | None:
        return int(text) if re.fullmatch("[0-9]{1,20}", text := self.text or "") else None

    @property
    def flag(self) -> bool | None:
        return {"true": True, "1": True, "false": False, "0": False}.get((self.text or "").lower())

    @property
    def instant(self) -> datetime | None:
        try:
            found = datetime.fromisoformat(self.text or "")
            found = found.replace(tzinfo=found.tzinfo or UTC).astimezone(UTC)
        except (ValueError, OverflowError):
            return None
        return None if found in UNKNOWN_TIMES else found


class Router(Record, frozen=True):
    """A row of GenieACS's `devices`. It holds only the parameters that the query's projection named."""

    serial: str = Field(validation_alias=AliasPath("_deviceId", "_SerialNumber"))
    manufacturer: str | None = Field(None, validation_alias=AliasPath("_deviceId", "_Manufacturer"))
    product_class: str | None = Field(None, validation_alias=AliasPath("_deviceId", "_ProductClass"))
    tags: list[str] = Field([], alias="_tags")

    def parameter(self, path: str) -> Parameter:
        return Parameter.model_validate(self._node(path))

    def children(self, path: str) -> list[Parameter]:
        """List the parameters directly under an object, but for table sizes, which we never read."""
        names = [name for name in self._node(path) if not name.startswith("_")]  # Not GenieACS's own keys.
        return [self.parameter(f"{path}.{name}") for name in names if not name.endswith("NumberOfEntries")]

    def rows(self, table: str) -> list[str]:
        """List the paths of a table's rows in numerical order. A `*` stands for any row of an outer table."""
        outer, star, rest = table.rpartition(".*")
        tables = [f"{row}{rest}" for row in self.rows(outer)] if star else [table]
        return [
            f"{path}.{n}" for path in tables for n in sorted(filter(str.isdecimal, self._node(path)), key=int)
        ]

    def _node(self, path: str) -> Document:
        node = self.model_extra or {}
        for name in path.split("."):
            node = node.get(name, {})
        return node

    @property
    def data_model(self) -> DataModel:
        return next((model for model in DATA_MODELS if self.parameter(model.address).text), TR181)

    @property
    def model_name(self) -> str | None:
        return self._info("ModelName") or self.product_class

    @property
    def hardware(self) -> str | None:
        return self._info("HardwareVersion")

    @property
    def firmware(self) -> str | None:
        return self._info("SoftwareVersion")

    def _info(self, name: str) -> str | None:
        return self.parameter(f"{self.data_model.root}.DeviceInfo.{name}").text

    @property
    def fence(self) -> int:
        """No diagnostic with this number or a lower one will start."""
        return self.parameter("VirtualParameters.fcc_fence").count or 0

    @property
    def armed(self) -> int:
        """The number of the last diagnostic that the device was asked to run."""
        return self.parameter("VirtualParameters.fcc_armed").count or 0

    @property
    def notes(self) -> Document:
        """What scripts/start.js has learnt of the device. `broken` holds parameters that do not work."""
        return dict(json.loads(self.parameter("VirtualParameters.fcc_notes").text or "{}"))

    @property
    def surveyed(self) -> int:
        """The stamp that the last survey left, or 0 if there has been none. survey.py makes the stamps."""
        return self.parameter("VirtualParameters.fcc_surveyed").count or 0

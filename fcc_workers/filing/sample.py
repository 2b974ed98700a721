"""USAC's sample, with the carrier's column of devices. Only ids and advertised speeds leave this module."""

from itertools import islice
from pathlib import Path
from typing import Any

from fcc_models.definition import MAX_LOCATIONS
from fcc_models.refusal import Refusal
from fcc_workers.filing import cells
from fcc_workers.filing.sheet import Column, Fault, Sheet, open_sheet

MAX_BYTES = 20_000_000

LOCATION = Column("HUBB Location ID", "(hubb|fabric|bsl)?locationid|hubbid")
SUBSCRIBER = Column("Subscriber ID")
_DEVICE = Column("Device", "(acs|cpe|router)?(device(id)?|(device)?serial(number|num|no)?|sn)|(cpe|router)id")
_ADVERTISED = {
    f"advertised_{way}load_mbps": Column(
        f"Advertised {way.title()}load Mbps",
        f"(subscriber)?advertised(speed)?{way}(load|stream)?(speed)?(mbps|mbits)?",
        required=False,
    )
    for way in ("down", "up")
}


def read_sample(path: Path, *, devices: bool = True) -> list[dict[str, Any]]:
    """As a definition's `locations`. An archive needs no devices."""
    rows: dict[tuple[Column, str], int] = {}

    def location(sheet: Sheet) -> dict[str, Any]:
        found: dict[str, Any] = {"location_id": once(sheet, LOCATION, sheet.get(LOCATION, cells.filed_id))}
        found["subscriber_id"] = sheet.get(SUBSCRIBER, cells.filed_id)
        if devices:
            found["device"] = once(sheet, _DEVICE, sheet.get(_DEVICE, cells.device))
        return found | {key: sheet.get(column, cells.mbps) for key, column in _ADVERTISED.items()}

    def once(sheet: Sheet, column: Column, value: str) -> str:
        if (first := rows.setdefault((column, value), sheet.row)) != sheet.row:
            raise Fault(column, f"duplicate {value!r}, first in row {first}")
        return value

    columns = [LOCATION, SUBSCRIBER, *[_DEVICE] * devices, *_ADVERTISED.values()]
    with open_sheet(path, columns, MAX_BYTES) as sheet:
        locations = list(islice(sheet.read(location), MAX_LOCATIONS + 1))
    if len(locations) > MAX_LOCATIONS:
        raise Refusal("invalid", f"{path}: more than the limit of {MAX_LOCATIONS:,} locations")
    if not locations:
        raise Refusal("invalid", f"{path}: no locations under the header")
    return locations

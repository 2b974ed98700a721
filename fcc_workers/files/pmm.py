"""The layout of the two files for USAC's Performance Measures Module, and how a row of each is read."""

import re
from datetime import datetime
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from fcc_models.fields import storable
from fcc_models.notices import BadValue, notice
from fcc_models.reports import Kind, Status
from fcc_workers.files import cells
from fcc_workers.files.columns import Column
from fcc_workers.files.sample import LOCATION, SUBSCRIBER
from fcc_workers.files.sheet import CellError, Sheet

_SWAPPED = notice("files_swapped")
TYPE = Column("Speed Type", if_missing=_SWAPPED)
TARGET, STATUS = Column("IP Target"), Column("Test Status")
START, END, BYTES = Column("Start Test"), Column("End Test"), Column("Bytes")
LATENCY = Column("Latency", "latency(ms)?", if_missing=_SWAPPED)
SENT, RECEIVED = Column("Packets Sent"), Column("Packets Received")
COMMENT = Column("Comment", "comments?", required=False)

SPEED_COLUMNS = (LOCATION, SUBSCRIBER, TYPE, TARGET, START, END, BYTES, STATUS, COMMENT)
LATENCY_COLUMNS = (LOCATION, SUBSCRIBER, TARGET, START, LATENCY, SENT, RECEIVED, STATUS, COMMENT)
TYPES: dict[Kind, int] = {"download": 1, "upload": 2}
STATUSES: dict[Status, int] = {"ok": 1, "crosstalk": 2, "failed": 3}

# These lead the comment, so that exporting and archiving such results cannot make them look real.
SIMULATED, PRACTICE = "[simulated]", "[practice]"
_MARKS = re.compile(f"({re.escape(SIMULATED)} ?)?({re.escape(PRACTICE)} ?)?")

Word = TypeVar("Word", bound=str)


class Labels(NamedTuple):
    """The cells of a row that many other rows repeat."""

    location_id: str
    subscriber_id: str
    status: Status
    target: str | None
    detail: str | None
    simulated: bool
    practice: bool


class RowFigures(NamedTuple):
    """What a test measured. One that is not ok has none."""

    ended_at: datetime | None = None
    bytes: int | None = None
    latency_ms: float | None = None
    packets_sent: int | None = None
    packets_received: int | None = None


Result = tuple[Labels, Kind, datetime, RowFigures]  # With its start.


class Reader:
    """Parses the current row of a speed file or a latency file. `assumed_zone` is for a missing offset."""

    def __init__(self, sheet: Sheet, assumed_zone: str | None) -> None:
        self._sheet = sheet
        self._instant = lambda text: cells.instant(text, assumed_zone)
        self._labels = sheet.cached(_labels, LOCATION, SUBSCRIBER, STATUS, TARGET, COMMENT)
        self._ping = sheet.cached(_ping, STATUS, LATENCY, SENT, RECEIVED)

    def speed(self) -> Result:
        sheet = self._sheet
        kind, labels = sheet.get(TYPE, _speed_type), self._labels()
        started_at = sheet.get(START, self._instant)
        if labels.status != "ok":
            return labels, kind, started_at, RowFigures()
        if (ended_at := sheet.get(END, self._instant)) <= started_at:
            raise CellError(END, notice("end_not_after_start"))
        size = sheet.get(BYTES, partial(cells.whole, below=2**63))
        return labels, kind, started_at, RowFigures(ended_at, size)

    def latency(self) -> Result:
        return self._labels(), "latency", self._sheet.get(START, self._instant), self._ping()


def _labels(sheet: Sheet) -> Labels:
    return Labels(
        sheet.get(LOCATION, cells.filed_id),
        sheet.get(SUBSCRIBER, cells.filed_id),
        sheet.get(STATUS, _status),
        storable(sheet.text(TARGET)) or None,
        *_comment(sheet.text(COMMENT)),
    )


def _ping(sheet: Sheet) -> RowFigures:
    if sheet.get(STATUS, _status) != "ok":
        return RowFigures()
    sent, received = sheet.get(SENT, cells.whole), sheet.get(RECEIVED, cells.whole)
    if sent < 1 or sent < received:
        raise CellError(SENT, notice("too_few_packets_sent"))
    latency_ms = sheet.get_decimal(LATENCY, cells.milliseconds) if received else None
    return RowFigures(latency_ms=latency_ms, packets_sent=sent, packets_received=received)


def _decode(codes: dict[Word, int], text: str) -> Word:
    for word, code in codes.items():
        if text.lower() in (str(code), f"{code}.0", word):
            return word
    raise BadValue(
        "unknown_pmm_code", value=text[:50], codes=[f"{code} ({word})" for word, code in codes.items()]
    )


# These are cached because a file repeats a few values in millions of rows.
@lru_cache
def _speed_type(text: str) -> Kind:
    return _decode(TYPES, text)


@lru_cache
def _status(text: str) -> Status:
    return _decode(STATUSES, text)


def _comment(text: str) -> tuple[str | None, bool, bool]:
    """Split a comment into its detail, and whether it is marked as simulated and as practice."""
    marks = _MARKS.match(text)
    assert marks  # Both marks are optional.
    return storable(text[marks.end() :]) or None, bool(marks[1]), bool(marks[2])

"""The layout of the two files for USAC's Performance Measures Module, and how a row of each is read."""

import re
from datetime import datetime
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from fcc_models.causes import Cause
from fcc_models.fields import storable
from fcc_models.notices import BadValue, notice
from fcc_models.reports import CLOCKS_MAY_DIFFER_BY, Kind, Status, as_cause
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
# The prober's cause leads the comment of its failed tests, as in "offline: no answer".
_PROBERS_CAUSE = re.compile(f"({'|'.join(Cause)}): ")

Word = TypeVar("Word", bound=str)


class Labels(NamedTuple):
    """The cells of a row that many other rows repeat."""

    location_id: str
    subscriber_id: str
    status: Status
    target: str | None
    detail: str | None
    cause: str | None
    simulated: bool
    practice: bool


class RowFigures(NamedTuple):
    """What a test measured. A test that is not `ok` has no figures."""

    ended_at: datetime | None = None
    bytes: int | None = None
    latency_ms: float | None = None
    packets_sent: int | None = None
    packets_received: int | None = None


Result = tuple[Labels, Kind, datetime, RowFigures]  # The datetime is the test's start.


class Reader:
    """Parses the current row of a speed file or a latency file. `assumed_zone` is for a missing offset."""

    def __init__(self, sheet: Sheet, assumed_zone: str | None, now: datetime) -> None:
        self._latest = now + CLOCKS_MAY_DIFFER_BY
        self._sheet = sheet
        self._instant = lambda text: cells.instant(text, assumed_zone)
        self._labels = sheet.cached(_labels, LOCATION, SUBSCRIBER, STATUS, TARGET, COMMENT)
        self._ping = sheet.cached(_ping, STATUS, LATENCY, SENT, RECEIVED)

    def speed(self) -> Result:
        sheet = self._sheet
        kind, labels = sheet.get(TYPE, _speed_type), self._labels()
        started_at = self._start()
        if labels.status != "ok":
            return labels, kind, started_at, RowFigures()
        if (ended_at := sheet.get(END, self._instant)) <= started_at:
            raise CellError(END, notice("end_not_after_start"))
        size = sheet.get(BYTES, partial(cells.whole, below=2**63))
        return labels, kind, started_at, RowFigures(ended_at, size)

    def latency(self) -> Result:
        return self._labels(), "latency", self._start(), self._ping()

    def _start(self) -> datetime:
        if (started_at := self._sheet.get(START, self._instant)) > self._latest:
            raise CellError(START, notice("in_the_future"))
        return started_at


def _labels(sheet: Sheet) -> Labels:
    location, subscriber = sheet.get(LOCATION, cells.filed_id), sheet.get(SUBSCRIBER, cells.filed_id)
    status, target = sheet.get(STATUS, _status), storable(sheet.text(TARGET)) or None
    return Labels(location, subscriber, status, target, *_comment(sheet.text(COMMENT), status))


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


def _comment(text: str, status: Status) -> tuple[str | None, str | None, bool, bool]:
    """Split a comment into its detail, a failure's cause, and its marks as simulated and as practice."""
    marks = _MARKS.match(text)
    assert marks  # Both marks are optional.
    detail, cause = storable(text[marks.end() :]), None
    if status == "failed":
        cause = ours[1] if (ours := _PROBERS_CAUSE.match(detail)) else as_cause(detail)
    return detail or None, cause, bool(marks[1]), bool(marks[2])

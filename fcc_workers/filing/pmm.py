"""The layout of the two files for USAC's Performance Measures Module, and how a row of each is read."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple, TypeVar

from fcc_models.fields import storable
from fcc_models.reports import Kind, Status
from fcc_workers.filing import cells
from fcc_workers.filing.sample import LOCATION, SUBSCRIBER
from fcc_workers.filing.sheet import Column, Fault, Sheet

TYPE, TARGET, STATUS = Column("Speed Type"), Column("IP Target"), Column("Test Status")
START, END, BYTES = Column("Start Test"), Column("End Test"), Column("Bytes")
LATENCY = Column("Latency", "latency(ms)?")
SENT, RECEIVED = Column("Packets Sent"), Column("Packets Received")
COMMENT = Column("Comment", "comments?", required=False)

SPEED_COLUMNS = (LOCATION, SUBSCRIBER, TYPE, TARGET, START, END, BYTES, STATUS, COMMENT)
LATENCY_COLUMNS = (LOCATION, SUBSCRIBER, TARGET, START, LATENCY, SENT, RECEIVED, STATUS, COMMENT)
TYPES: dict[Kind, int] = {"download": 1, "upload": 2}
STATUSES: dict[Status, int] = {"ok": 1, "crosstalk": 2, "failed": 3}

# They lead the comment, so that no round through the files can make such results look real.
SIMULATED, PRACTICE = "[simulated]", "[practice]"
_MARKS = re.compile(f"({re.escape(SIMULATED)} ?)?({re.escape(PRACTICE)} ?)?")

Word = TypeVar("Word", bound=str)


class Result(NamedTuple):
    location_id: str
    subscriber_id: str
    kind: Kind
    started_at: datetime
    status: Status
    target: str | None
    detail: str | None
    simulated: bool
    practice: bool
    ended_at: datetime | None = None
    bytes: int | None = None
    latency_ms: float | None = None
    packets_sent: int | None = None
    packets_received: int | None = None


@dataclass(frozen=True)
class Reader:
    assumed_zone: str | None = None  # For instants with no offset.

    def speed(self, sheet: Sheet) -> Result:
        result = self._result(sheet, sheet.get(TYPE, partial(_decode, TYPES)))
        if result.status != "ok":
            return result
        ended_at = sheet.get(END, self._instant)
        if ended_at <= result.started_at:
            raise Fault(END, "not after Start Test")
        return result._replace(ended_at=ended_at, bytes=sheet.get(BYTES, partial(cells.whole, below=2**63)))

    def latency(self, sheet: Sheet) -> Result:
        result = self._result(sheet, "latency")
        if result.status != "ok":
            return result
        sent, received = sheet.get(SENT, cells.whole), sheet.get(RECEIVED, cells.whole)
        if sent < max(1, received):
            raise Fault(SENT, "must be at least 1, and at least Packets Received")
        latency = sheet.get(LATENCY, cells.milliseconds) if received else None
        return result._replace(latency_ms=latency, packets_sent=sent, packets_received=received)

    def _result(self, sheet: Sheet, kind: Kind) -> Result:
        comment = storable(sheet.text(COMMENT))
        marks = _MARKS.match(comment)
        assert marks
        return Result(
            sheet.get(LOCATION, cells.filed_id),
            sheet.get(SUBSCRIBER, cells.filed_id),
            kind,
            sheet.get(START, self._instant),
            sheet.get(STATUS, _status),
            storable(sheet.text(TARGET)) or None,
            comment[marks.end() :] or None,
            bool(marks[1]),
            bool(marks[2]),
        )

    def _instant(self, text: str) -> datetime:
        return cells.instant(text, self.assumed_zone)


def _decode(codes: dict[Word, int], text: str) -> Word:
    for word, code in codes.items():
        if text.lower() in (str(code), f"{code}.0", word):
            return word
    raise ValueError(
        f"{text[:50]!r} is none of {', '.join(f'{code} ({word})' for word, code in codes.items())}"
    )


_status = partial(_decode, STATUSES)

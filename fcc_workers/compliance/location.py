"""One location's quarter, test by test and slot by slot. No other location's results are read.

The verdict only adds slots up. This lists them, from the same parts and the same SQL for a result.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, text

from fcc_models.reports import Kind, Status
from fcc_models.slots import Slots
from fcc_models.verdict import Counts
from fcc_workers.compliance.counting import QUESTIONS, RESULTS, parameters
from fcc_workers.compliance.parts import Part, parts
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.standards import CAUSE, MEASURE, PASSED, TESTS
from fcc_workers.compliance.tally import Cell, Tally

_RESULTS = text(f"""
    SELECT number, slot, kind, started_at, status, CASE WHEN status = 'ok' THEN {MEASURE} END,
           {TESTS}, {PASSED}, packets_received, excluded,
           CASE WHEN status = 'failed' THEN {CAUSE} END, detail
    FROM {QUESTIONS} CROSS JOIN (SELECT CAST(:location AS text) AS location_id) AS l
    CROSS JOIN LATERAL ({RESULTS}) AS r
    ORDER BY started_at, kind
""")


class LocationTest(NamedTuple):
    slot: int  # Its number within its part.
    kind: Kind
    started_at: datetime
    status: Status
    measure: float | None  # Mbit/s or milliseconds. None unless it is ok, and for a ping with no answer.
    tests: int  # A ping is as many tests as it sent packets. This and `passed` only hold if it is ok.
    passed: int
    packets_received: int | None
    excluded: str | None  # Why it is no test, if it is none.
    cause: str | None  # Of a failed one.
    detail: str | None

    @property
    def met(self) -> bool | None:
        return self.passed == self.tests if self.status == "ok" else None


class LostSlot(NamedTuple):
    starts_at: datetime
    ends_at: datetime
    kind: Kind
    cause: str
    detail: str | None  # All that the failed result said, if the slot has one.


class LocationQuarter(NamedTuple):
    results: list[LocationTest]  # In order of time, like the lost slots.
    lost: list[LostSlot]
    tally: Tally  # Of this location alone.


def location_quarter(
    tx: Connection, quarter: CampaignQuarter, location: str, now: datetime
) -> LocationQuarter:
    every = list(parts(quarter, now))
    asked = parameters([part.question for part in every]) | {"location": location}
    results, of_part = [], defaultdict(list)
    for number, *columns in tx.execute(_RESULTS, asked).all():
        result = LocationTest(*columns)
        if not every[number].filed:
            result = result._replace(excluded="outside_windows")
        results.append(result)
        of_part[number].append(result)

    cells, lost = [], []
    for number, part in enumerate(every):
        own = of_part[number]
        gaps = list(_lost_slots(part, own)) if location in part.sample else []
        counts = _counts(part, own, len(gaps), is_expected=location in part.sample)
        if counts.tests or counts.expected:
            causes, kind = Counter(slot.cause for slot in gaps), part.question.of_kind
            cells.append(Cell(quarter.name, location, kind, part.evening, part.hour, counts, causes))
        lost += gaps
    any_ended = any(part.question.ended for part in every)
    return LocationQuarter(results, sorted(lost, key=lambda slot: slot[:3]), Tally(cells, {}, any_ended))


def _lost_slots(part: Part, results: Sequence[LocationTest]) -> Iterator[LostSlot]:
    """Find the slots that ended with nothing but failed results, of which the first gives the cause."""
    question = part.question
    slots = Slots(question.since, question.until, timedelta(seconds=question.period))
    filled = {result.slot for result in results if result.status != "failed"}
    first = {result.slot: result for result in reversed(results)}
    for number in range(question.ended):
        if number not in filled:
            cause, detail = (first[number].cause, first[number].detail) if number in first else (None, None)
            yield LostSlot(
                slots.start(number), slots.end(number), question.of_kind, cause or part.cause, detail
            )


def _counts(part: Part, results: Sequence[LocationTest], lost: int, *, is_expected: bool) -> Counts:
    counted = [result for result in results if not result.excluded]
    tests, passed = sum(each.tests for each in counted), sum(each.passed for each in counted)
    if not is_expected:
        return Counts(tests, passed)
    measured = {result.slot for result in results if result.status == "ok"}
    excused = {result.slot for result in results if result.status == "crosstalk"} - measured
    to_come = part.slots - len(measured) - len(excused) - lost
    return Counts(tests, passed, part.slots, lost, to_come, len(excused))

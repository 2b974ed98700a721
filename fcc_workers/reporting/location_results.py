"""One location's quarter, test by test and slot by slot. No other location's results are read."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection, text

from fcc_models.reports import Kind, Status
from fcc_models.slots import Slots
from fcc_models.verdict import KINDS
from fcc_workers.compliance.counting import ONE_LOCATION, QUESTIONS, RESULTS, parameters
from fcc_workers.compliance.parts import Part, parts
from fcc_workers.compliance.quarter import CampaignQuarter
from fcc_workers.compliance.standards import CAUSE, MEASURE, MET, TESTS
from fcc_workers.compliance.tally import Tally, tally_parts

_RESULTS = text(f"""
    SELECT kind, started_at, status, CASE WHEN status = 'ok' THEN {MEASURE} END, {MET}, {TESTS},
           packets_received, excluded, CASE WHEN status = 'failed' THEN {CAUSE} END, detail, revision
    FROM {QUESTIONS} {ONE_LOCATION} CROSS JOIN LATERAL ({RESULTS}) AS r
    ORDER BY started_at, kind
""")


class LocationTest(NamedTuple):
    kind: Kind
    started_at: datetime
    status: Status
    measure: float | None  # Mbit/s or milliseconds. None unless it is ok, and for a ping with no answer.
    met: bool | None  # None unless it is ok.
    tests: int  # An ok ping is as many tests as it sent packets.
    packets_received: int | None
    excluded: str | None  # Why the result is no test, if it is none.
    cause: str | None  # Why it failed, if it did.
    detail: str | None
    revision: int  # Of its campaign, which says whose line it was.


class LostSlot(NamedTuple):
    starts_at: datetime
    ends_at: datetime
    kind: Kind
    cause: str
    detail: str | None  # All that the slot's first failed result said, if it has one.


class LocationQuarter(NamedTuple):
    results: list[LocationTest]  # In order of time, like the lost slots.
    lost: list[LostSlot]
    tally: Tally  # Of this location alone.


def location_quarter(
    tx: Connection, quarter: CampaignQuarter, location: str, now: datetime
) -> LocationQuarter:
    every = list(parts(quarter, now))
    asked = parameters([part.question for part in every]) | {"location": location}
    results = [LocationTest(*row) for row in tx.execute(_RESULTS, asked).all()]
    tally = tally_parts(tx, every, location)
    with_losses = {(cell.kind, cell.hour) for cell in tally.cells if cell.counts.lost}
    slots = [slot for p in every if (p.question.of_kind, p.hour) in with_losses for slot in _ended_slots(p)]
    return LocationQuarter(results, sorted(_lost(tx, slots, location, results)), tally)


def _ended_slots(part: Part) -> Iterator[Part]:
    """Divide a part into one for each of its slots that has ended."""
    question = part.question
    slots = Slots(question.since, question.until, timedelta(seconds=question.period))
    for number in range(question.ended):
        single = question._replace(since=slots.start(number), until=slots.end(number), ended=1)
        yield part._replace(question=single, slots=1)


def _lost(
    tx: Connection, slots: Sequence[Part], location: str, results: Sequence[LocationTest]
) -> Iterator[LostSlot]:
    """Find which of these slots are lost, by counting each alone as the verdict would."""
    failed = {kind: [each for each in results if each.cause and each.kind == kind] for kind in KINDS}
    spans = {(q.of_kind, q.since): (q.since, q.until) for q in (slot.question for slot in slots)}
    for cell in tally_parts(tx, slots, location).cells:
        span = spans[cell.kind, cell.since]
        first, after = (bisect_left(failed[cell.kind], at, key=attrgetter("started_at")) for at in span)
        detail = failed[cell.kind][first].detail if first < after else None
        yield from (LostSlot(*span, cell.kind, cause, detail) for cause in cell.causes)

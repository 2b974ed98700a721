"""The prober's side of a box's row: leave an order in it, and look for the outcome."""

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, null, select, update

from fcc_models.api.boxes import BoxOutcome, BoxStatus
from fcc_models.api.devices import LocationCheck
from fcc_models.causes import Cause
from fcc_models.definition import Definition
from fcc_models.refusal import Refusal
from fcc_models.schedule import EPOCH
from fcc_models.tables import boxes
from fcc_workers import db
from fcc_workers.acs.boxes.calls import is_open, is_silent
from fcc_workers.acs.boxes.preflight import check_location
from fcc_workers.bulk import any_of
from fcc_workers.prober.gateway import (
    Collected,
    Counters,
    Diagnostic,
    Failure,
    Fenced,
    Ping,
    Transfer,
    Undelivered,
)
from fcc_workers.prober.plan import seconds

ANSWER_SECONDS = 6  # How long a box has to call when it is summoned.

UNKNOWN = Failure(Cause.UNKNOWN_DEVICE, "no box has this name")
OFFLINE = Failure(Cause.OFFLINE, "the box does not call `fcc serve`")
NO_COUNTERS = Failure(Cause.UNSUPPORTED, "the box was given no --interface that carries the home's traffic")
NO_OUTCOME = Failure(Cause.TIMED_OUT, "the box took the test, and gave no result")
NOT_STORED = Failure(Cause.ACS_UNREACHABLE, "the order for the box could not be stored")
_CAUSES = {"late": Cause.OFFLINE, "refused": Cause.UNSUPPORTED, "failed": Cause.DEVICE_ERROR}
_NO_ORDER = dict.fromkeys(("test", "start_by", "taken_by", "taken_at", "outcome"), null())


class Boxes:
    """A `Gateway`, whose docstrings say what each method promises."""

    simulated = False
    call_seconds = ANSWER_SECONDS + 2.0

    def identify(self, devices: Sequence[str]) -> Mapping[str, str]:
        return {}

    def counters(self, device: str) -> Counters | Failure:
        with db.transaction() as tx:
            box, now = _read(tx, [device]).get(device), db.now(tx)
        if not box or is_silent(box, now):
            return OFFLINE if box else UNKNOWN
        if not box.status["counters"]:
            return NO_COUNTERS
        if not (status := _summon([device]).get(device)):
            return OFFLINE
        if not (read := status.counters):
            return NO_COUNTERS
        return Counters(read.received, read.sent, EPOCH + seconds(read.at), path=status.run)

    def start(self, diagnostic: Diagnostic, within: float) -> Fenced | Failure | None:
        deadline = time.monotonic() + within
        with db.transaction() as tx:
            if not (box := _lock(tx, diagnostic.device)):
                return UNKNOWN
            if box.number > diagnostic.number:
                return Fenced(box.number)
            # A repeated start renews its order's deadline, unless the box has the order or it was stopped.
            if box.number < diagnostic.number or not (box.taken_by or box.stopped):
                test = {"kind": diagnostic.kind, "target": diagnostic.target, "seconds": diagnostic.seconds}
                start_by = db.now(tx) + seconds(deadline - time.monotonic())
                _replace_order(tx, diagnostic, test=test, start_by=start_by, stopped=False, summoned=True)
        return None

    def collect(self, diagnostics: Sequence[Diagnostic]) -> Sequence[Collected]:
        try:
            with db.refuse_if_unavailable(), db.transaction() as tx:
                now = db.now(tx)  # Read before the rows, so that an order seen as expired stays untaken.
                found = _read(tx, [each.device for each in diagnostics])
        except Refusal as refusal:
            return [Failure(Cause.ACS_UNREACHABLE, refusal.message)] * len(diagnostics)
        return [_outcome(found.get(each.device), each, now) for each in diagnostics]

    def refresh(self, diagnostic: Diagnostic) -> Failure | None:
        """A box sends its outcome until we have it, so there is nothing to ask. The overdue test is ended."""
        return self.stop(diagnostic)

    def stop(self, diagnostic: Diagnostic) -> Failure | None:
        with db.transaction() as tx:
            box = _lock(tx, diagnostic.device)
            if not box or box.number > diagnostic.number:
                return None
            if box.number < diagnostic.number:
                _replace_order(tx, diagnostic, stopped=True)
                return None
            tx.execute(update(boxes).filter_by(name=box.name).values(stopped=True))
        return NO_OUTCOME if box.taken_by and not box.outcome else None

    def preflight(self, definition: Definition) -> Iterator[LocationCheck]:
        names = [location.device for location in definition.locations]
        with db.transaction() as tx:
            known = _read(tx, names)
        answered = _summon(list(known))
        for location in definition.locations:
            failure = OFFLINE if location.device in known else UNKNOWN
            yield check_location(definition, location, answered.get(location.device, failure))


def _outcome(box: Row[Any] | None, asked: Diagnostic, now: datetime) -> Collected:
    if not box:
        return UNKNOWN
    if box.number != asked.number:
        return None
    if not box.test:
        return NOT_STORED
    if not box.taken_by:
        return None if is_open(box, now) else OFFLINE
    if not box.outcome:
        return Undelivered() if _was_testing(box) else None
    said = BoxOutcome.model_validate(box.outcome)
    if said.failure:
        return Failure(_CAUSES[said.failure], said.detail)
    if asked.kind == "latency":
        return Ping(0, 1, None) if said.milliseconds is None else Ping(1, 0, said.milliseconds)
    # The box's clock may be wrong, so the test is dated from when the box took the order.
    ended_at = box.taken_at + seconds(said.seconds or 0)
    return Transfer(box.taken_at, ended_at, said.bytes, timed=True, model=box.status["model"])


def _was_testing(box: Row[Any]) -> bool:
    """Whether the box took its order or was running it in its latest call, and so has not lost it."""
    said = BoxStatus.model_validate(box.status)
    took_it: bool = box.last_seen == box.taken_at
    return said.run == box.taken_by and (took_it or said.running == box.number)


def _summon(names: Sequence[str]) -> dict[str, BoxStatus]:
    """Have these boxes call now, and return the status of each box that called in time."""
    until = time.monotonic() + ANSWER_SECONDS
    with db.transaction() as tx:
        tx.execute(update(boxes).where(any_of(boxes.c.name, names)).values(summoned=True))
        asked_at = db.now(tx)
    while True:
        time.sleep(0.2)
        with db.transaction() as tx:
            called = [box for box in _read(tx, names).values() if (box.last_seen or EPOCH) >= asked_at]
        if len(called) == len(names) or time.monotonic() > until:
            return {box.name: BoxStatus.model_validate(box.status) for box in called}


def _read(tx: Connection, names: Sequence[str]) -> dict[str, Row[Any]]:
    return {box.name: box for box in tx.execute(select(boxes).where(any_of(boxes.c.name, names)))}


def _lock(tx: Connection, name: str) -> Row[Any] | None:
    return tx.execute(select(boxes).filter_by(name=name).with_for_update()).first()


def _replace_order(tx: Connection, diagnostic: Diagnostic, **columns: object) -> None:
    values = _NO_ORDER | columns | {"number": diagnostic.number}
    tx.execute(update(boxes).filter_by(name=diagnostic.device).values(values))

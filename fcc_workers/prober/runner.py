"""Own the prober's transactions, and take a batch that failed apart until the row at fault fails alone.

An error rolls the whole batch back and is raised again. The engine sends a failed batch's halves as new
ticks, but the prober tries them in this process, whose memory alone holds the gateway's responses.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from fcc_workers import db
from fcc_workers.engine import ticks
from fcc_workers.engine.ingest import ingest
from fcc_workers.prober import recovery, store
from fcc_workers.prober.batch import BatchResult, run_batch
from fcc_workers.prober.plan import seconds
from fcc_workers.prober.state import CompletedCall, GatewayCall, NamedGateway
from fcc_workers.settings import settings

log = logging.getLogger(__name__)

Clock = Callable[[Connection], datetime]


@dataclass(frozen=True)
class Runner:
    """Advances the devices of one ACS."""

    named: NamedGateway
    make_calls: Callable[[Sequence[GatewayCall]], None] | None  # None only stores responses.
    clock: Clock = db.now

    def advance_devices(self, completed: Sequence[CompletedCall]) -> BatchResult:
        """Run one batch, of the devices whose calls came back and those that are due, and make its calls."""
        work: dict[str, list[CompletedCall]] = defaultdict(list)
        for call, response in completed:
            work[call.diagnostic.device].append((call, response))

        def advance_part(ids: Sequence[str]) -> None:
            with _transaction(self.clock) as (tx, now):
                result = self._run_batch(tx, now, {id: work[id] for id in ids})
            self._call(result)

        try:
            with _transaction(self.clock) as (tx, now):
                if self.make_calls:
                    for id in store.due_devices(tx, self.named.acs, now, settings().batch_size):
                        work.setdefault(id, [])
                result = self._run_batch(tx, now, work)
        except Exception as error:
            if not db.is_outage(error):
                for id, own_error in _failing_alone(list(work), advance_part):
                    self._recover_device(id, own_error)
            raise
        self._call(result)
        return result

    def _run_batch(self, tx: Connection, now: datetime, work: dict[str, list[CompletedCall]]) -> BatchResult:
        ticks.mark(tx, "probe", now)
        return run_batch(tx, now, self.named, work, may_call=self.make_calls is not None)

    def _call(self, result: BatchResult) -> None:
        if self.make_calls:
            self.make_calls(result.calls)

    def _recover_device(self, id: str, error: Exception) -> None:
        """Store the failure first, and in a transaction of its own, since the repair may fail too."""
        log.error("The prober failed on device %s of the ACS %s", id, self.named.acs, exc_info=error)
        with _transaction(self.clock) as (tx, now):
            recovery.back_off_device(tx, now, self.named.acs, id, error)
        try:
            with _transaction(self.clock) as (tx, now):
                recovery.repair_device(tx, now, self.named, id, error)
        except Exception:
            log.exception("Device %s could not be repaired, and will be tried again", id)


def acss_with_work(within_seconds: float) -> Sequence[str]:
    """Name the ACSs that have a device due within these seconds."""
    with db.transaction() as tx:
        now = db.now(tx)
        if not (names := store.acss_due_by(tx, now + seconds(within_seconds))):
            ticks.mark(tx, "probe", now)  # Show that an idle prober is alive. A busy one marks each batch.
        return names


def finish_activations(clock: Clock = db.now) -> int:
    """Report the end of a batch of activations that have nothing left to do. Returns how many."""
    ids: Sequence[str] = []

    def finish_part(part: Sequence[str]) -> None:
        with _transaction(clock) as (tx, _):
            ingest(tx, store.finish(tx, part), "prober")

    try:
        with _transaction(clock) as (tx, now):
            recovery.forget_old_failures(tx, now)
            if ids := store.ended_activations(tx, now, settings().batch_size):
                ingest(tx, store.finish(tx, ids), "prober")
    except Exception as error:
        if not db.is_outage(error):
            for id, own_error in _failing_alone(ids, finish_part):
                with _transaction(clock) as (tx, now):
                    recovery.back_off_activation(tx, now, id, own_error)
        raise
    return len(ids)


@contextmanager
def _transaction(clock: Clock) -> Iterator[tuple[Connection, datetime]]:
    with db.transaction() as tx:
        store.lock(tx)
        yield tx, clock(tx)


def _failing_alone(
    ids: Sequence[str], attempt: Callable[[Sequence[str]], None]
) -> Iterator[tuple[str, Exception]]:
    """Attempt a failed batch in ever smaller halves, and yield each id that fails alone, with its error.

    A batch of one is attempted once more too, so that an error which does not recur blames nobody.
    """
    middle = len(ids) // 2
    for half in filter(None, (ids[:middle], ids[middle:])):
        try:
            attempt(half)
        except Exception as error:
            if db.is_outage(error):
                raise
            yield from [(half[0], error)] if len(half) == 1 else _failing_alone(half, attempt)

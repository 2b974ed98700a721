"""Make a batch's calls to the gateway, in threads and outside any transaction."""

import logging
import os
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cache

from fcc_workers.prober.gateway import Cause, Failure, Gateway
from fcc_workers.prober.job_table import Step
from fcc_workers.prober.state import CompletedCall, GatewayCall, NamedGateway, Response
from fcc_workers.prober.witness import with_testimony

log = logging.getLogger(__name__)


@dataclass
class CallsInFlight:
    """The calls that one probe task has begun on one ACS, and whose responses it has not yet taken."""

    named: NamedGateway
    pending: set[Future[list[CompletedCall]]] = field(default_factory=set)

    def begin(self, calls: Sequence[GatewayCall]) -> None:
        for group in grouped(calls):
            pool = _threads(os.getpid(), self.named.acs, self.named.sessions, group[0].in_session)
            self.pending.add(pool.submit(make, self.named.gateway, group))

    def take_completed(self) -> list[CompletedCall]:
        """Take the calls that have come back, with their responses."""
        done, self.pending = wait(self.pending, timeout=0)
        return [completed for future in done for completed in future.result()]


def wait_for_calls(in_flight: Sequence[CallsInFlight], seconds: float) -> None:
    """Sleep for these seconds, or until the last pending call has come back if that is sooner."""
    if pending := [call for calls in in_flight for call in calls.pending]:
        wait(pending, seconds)
    else:
        time.sleep(seconds)


def grouped(calls: Sequence[GatewayCall]) -> list[list[GatewayCall]]:
    """Put each session in a group of its own, so that it waits for no other, and all collects in one."""
    collecting = [call for call in calls if not call.in_session]
    return [[call] for call in calls if call.in_session] + ([collecting] if collecting else [])


def make(gateway: Gateway, group: list[GatewayCall]) -> list[CompletedCall]:
    """Make one group's calls. If the gateway raises, only the device at fault gets a failure."""
    try:
        if group[0].in_session:
            return [(call, _call_device(gateway, call)) for call in group]
        responses = gateway.collect([call.diagnostic for call in group])
        return with_testimony(list(zip(group, responses, strict=True)))
    except Exception as error:
        if len(group) > 1:
            half = len(group) // 2
            return [*make(gateway, group[:half]), *make(gateway, group[half:])]
        log.exception("The gateway failed at the step %s", group[0].step.name)
        failure = Failure(Cause.ACS_UNREACHABLE, f"{type(error).__name__}: see the probe worker's log")
        # A start that broke off may have taken effect.
        return [(group[0], None if group[0].step is Step.START else failure)]


def _call_device(gateway: Gateway, call: GatewayCall) -> Response:
    match call.step:
        case Step.READ_COUNTERS:
            return gateway.counters(call.diagnostic.device)
        case Step.START:
            # The worker may have been held up since, as by a slow commit.
            within = call.within - (time.monotonic() - call.leased_at)
            return gateway.start(call.diagnostic, max(within, 0.001))
        case Step.REFRESH:
            return gateway.refresh(call.diagnostic)
        case _:
            return gateway.stop(call.diagnostic)


@cache
def _threads(pid: int, acs: str, size: int, in_session: bool) -> ThreadPoolExecutor:
    """Give each ACS one pool for sessions and one for collects, so that none waits for another.

    Each process has its own pools, because threads do not survive a fork.
    """
    return ThreadPoolExecutor(size, "prober")

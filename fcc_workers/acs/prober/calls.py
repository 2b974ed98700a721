"""Makes a round's calls, outside any transaction."""

import logging

from fcc_workers.acs.prober.answers import Answer
from fcc_workers.acs.prober.gateway import Cause, Failure, Gateway
from fcc_workers.acs.prober.rounds import Answers
from fcc_workers.acs.prober.state import Call

log = logging.getLogger(__name__)


def grouped(calls: list[Call]) -> list[list[Call]]:
    """Each session alone, so that a device waits for no other, and all the collecting together."""
    collecting = [call for call in calls if not call.in_session]
    return [[call] for call in calls if call.in_session] + ([collecting] if collecting else [])


def make(gateway: Gateway, group: list[Call]) -> Answers:
    try:
        if group[0].in_session:
            return [(call, _in_session(gateway, call)) for call in group]
        return list(zip(group, gateway.collect([call.diagnostic for call in group]), strict=True))
    except Exception as error:
        if len(group) > 1:  # What one device said may be to blame.
            half = len(group) // 2
            return [*make(gateway, group[:half]), *make(gateway, group[half:])]
        log.exception("The gateway failed to %s", group[0].step)
        failure = Failure(Cause.ACS_UNREACHABLE, f"{type(error).__name__}: see the probe worker's log")
        # A start that broke off may have taken effect.
        return [(group[0], None if group[0].step == "start" else failure)]


def _in_session(gateway: Gateway, call: Call) -> Answer:
    match call.step:
        case "count":
            return gateway.counters(call.diagnostic.device)
        case "start":
            return gateway.start(call.diagnostic, call.within)
        case "refresh":
            return gateway.refresh(call.diagnostic)
        case _:
            return gateway.stop(call.diagnostic)

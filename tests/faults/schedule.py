"""Which faults strike together, when, and for how long.

A burst lasts as long as its slowest fault and the recovery from it. So the slow ones share their bursts.
"""

from itertools import cycle
from random import Random

from tests.faults.faults import PATIENCE

HOLDS = {0.5: 30, 1: 30, 2: 20, 4: 15, 7: 3.5}  # Seconds, with their weights.
LONG_HOLD = 35  # It outlasts Redis's timeouts, PostgreSQL's for an idle transaction, and a message's.
BURST = 12  # Faults, about.


def bursts(plan, kinds, struck):
    """Yield lists of (fault, delay, seconds, instant), until enough have struck and each kind has."""
    random = Random(plan.seed)
    missed = []
    for burst in _rounds(random, kinds, plan.longest, plan.burst):
        if struck.total() >= plan.faults:
            break
        # One that found nothing to strike gets another turn, so that all kinds strike about as often.
        taken = {kind.target for kind, *_ in burst}
        again = {kind.target: kind for kind in missed if kind.target not in taken}.values()
        burst += [_timed(random, kind, plan.longest) for kind in again]
        before = struck.copy()
        yield burst
        tried = [kind for kind, *_ in burst]
        missed = [kind for kind in dict.fromkeys(missed + tried) if struck[kind.name] == before[kind.name]]
    while unstruck := [kind for kind in kinds if not struck[kind.name]]:
        yield [_timed(random, kind, plan.longest) for kind in unstruck[:BURST]]


def _rounds(random, kinds, longest, burst):
    """Each round has every quick kind once. Every other one also has the rejoins, and a slow burst."""
    quick, to_hold = [kind for kind in kinds if not kind.traits & {"slow", "rejoin"}], []
    for with_slow in cycle([True, False]):
        rejoins = [kind for kind in kinds if with_slow and "rejoin" in kind.traits]
        deck = rejoins + random.sample(quick, len(quick))
        size = -(-len(deck) // max(1, round(len(deck) / burst)))
        for first in range(0, len(deck), size):
            yield [_timed(random, kind, longest) for kind in deck[first : first + size]]
        if with_slow:
            to_hold = to_hold or [kind for kind in deck[::-1] if "brief" not in kind.traits]
            held = {kind.target: kind for kind in to_hold[:2]}
            to_hold = [kind for kind in to_hold if kind not in held.values()]
            # One fault for each target, or a kill would end its worker's silence.
            slow = [kind for kind in kinds if "slow" in kind.traits and kind.target not in held]
            yield [
                *((kind, 0, 0, _instant(random)) for kind in slow),
                *((kind, PATIENCE, min(LONG_HOLD, longest), _instant(random)) for kind in held.values()),
            ]


def _timed(random, kind, longest):
    """A kill comes first, so that it revives no worker that another fault of its burst has stalled."""
    [seconds] = random.choices(list(HOLDS), HOLDS.values())
    latest = 0 if kind.traits & {"kill", "rejoin"} else 1 if "aimed" in kind.traits else 3
    return kind, random.uniform(latest / 4, latest), min(seconds, longest), _instant(random)


def _instant(random):
    return random.choice(["before", "after"])

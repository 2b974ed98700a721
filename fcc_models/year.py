"""The year's verdict: a pure function of its quarters' counts. All their tests are judged together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from fcc_models.profiles import Profile, Rules
from fcc_models.reports import Kind
from fcc_models.verdict import KINDS, Counts, Judgement, Outlook, judge, total

QUARTERS_NEEDED: dict[Profile, int] = {"fcc": 4, "fcc-high-latency": 4, "bead": 1}


class QuarterCounts(NamedTuple):
    """What the year needs to know of one quarter that has windows or results."""

    counts: Mapping[Kind, Counts]  # With missing slots counted in tests.
    complete: bool
    has_evenings: bool  # Whether every location has results from all the evenings that it needs.
    can_get_evenings: bool
    has_outlook: bool  # A rehearsal has none, and neither has a week in which no slot has ended.


@dataclass(frozen=True)
class Year:
    quarters: Sequence[QuarterCounts]  # In order, and at least one.
    still_open: int  # How many quarters have no windows and have not ended, and so could still be tested.
    profile: Profile
    rules: Rules

    @property
    def unplanned(self) -> int:
        """How many quarters the year still needs and can get. Each is taken to be as large as the latest."""
        return max(0, min(self.still_open, self._needed - len(self._planned)))

    @cached_property
    def judgement(self) -> Judgement:
        counts = {}
        for kind in KINDS:
            latest = (self._planned or self.quarters)[-1].counts[kind]
            ahead = Counts(to_come=self.unplanned * (latest.tests + latest.missing))
            counts[kind] = total([*(quarter.counts[kind] for quarter in self.quarters), ahead])
        whole = sum(quarter.has_evenings for quarter in self.quarters) >= self._needed
        final = not any(each.to_come for each in counts.values())
        return judge(counts, self.rules, final=final, lacking=not whole)

    @property
    def complete(self) -> bool:
        return sum(quarter.complete for quarter in self.quarters) >= self._needed

    @property
    def outlook(self) -> Outlook | None:
        if not any(quarter.has_outlook for quarter in self.quarters):
            return None
        possible = sum(quarter.can_get_evenings for quarter in self.quarters) + self.unplanned
        return self.judgement.outlook(can_be_whole=possible >= self._needed)

    def must_pass(self, kind: Kind) -> Fraction | None:
        """The percentage of the tests to come that must pass. Above 100, the standard is out of reach."""
        standard = self.judgement.standards[kind]
        if not (to_come := standard.counts.to_come):
            return None
        return Fraction(100 * max(0, to_come - standard.spare(count_lost=False)), to_come)

    @property
    def _planned(self) -> list[QuarterCounts]:
        """The quarters that expect slots, which leaves out one that has only a stray result."""
        return [quarter for quarter in self.quarters if quarter.counts["latency"].expected]

    @property
    def _needed(self) -> int:
        return QUARTERS_NEEDED[self.profile]

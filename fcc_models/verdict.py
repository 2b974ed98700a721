"""The verdict: a pure function of counts and a revision's rules, in exact arithmetic."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import floor
from typing import Literal, NamedTuple, get_args

from fcc_models.profiles import Rules
from fcc_models.reports import Kind

KINDS: tuple[Kind, ...] = get_args(Kind)
Outcome = Literal["pass", "fail", "incomplete", "none"]
Outlook = Literal["failing", "safe", "on_track", "at_risk"]


class Counts(NamedTuple):
    """Tests and slots of one kind. A ping is as many tests as it sent packets, and fills one slot."""

    tests: int = 0
    passed: int = 0
    expected: int = 0  # Slots.
    lost: int = 0  # Slots that ended with no ok or crosstalk result.
    to_come: int = 0  # Slots that have none yet, and have not ended.
    excused: int = 0  # Slots whose test was put off for the subscriber's own traffic.

    @property
    def failed(self) -> int:
        return self.tests - self.passed

    @property
    def missing(self) -> int:
        return self.lost + self.to_come

    def in_tests(self, per_slot: int) -> "Counts":
        """Count each missing slot as this many tests, which for latency is the packets of a ping."""
        return self._replace(lost=self.lost * per_slot, to_come=self.to_come * per_slot)


def total(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


def exact(number: float) -> Fraction:
    """The decimal that the user wrote, not the binary fraction nearest to it."""
    return Fraction(str(number))


def pass_percent(rules: Rules, kind: Kind) -> float:
    return rules.latency_pass_percent if kind == "latency" else rules.speed_pass_percent


@dataclass(frozen=True)
class Standard:
    """How the tests of one kind stand against the share of them that must pass."""

    counts: Counts  # With missing slots counted in tests.
    share: Fraction

    @property
    def compliance(self) -> Fraction | None:
        return self._compliance(self.counts.tests)

    @property
    def worst_case(self) -> Fraction | None:
        """The compliance if every missing slot fails."""
        return self._compliance(self.counts.tests + self.counts.missing)

    @property
    def holds_so_far(self) -> bool:
        """Whether the standard is met if the lost slots are failures, and the slots to come are left out."""
        return self.counts.passed >= self.share * (self.counts.tests + self.counts.lost)

    @property
    def out_of_reach(self) -> bool:
        """Whether the standard fails even if every slot to come passes and the lost ones are forgiven."""
        return self.spare(count_lost=False) < 0

    def met_by(self, counts: Counts) -> bool:
        """Whether a part of the tests, such as one hour's, would meet the standard by itself."""
        return counts.passed * self.share.denominator >= counts.tests * self.share.numerator

    def spare(self, *, count_lost: bool) -> int:
        """How many more tests may fail, if every slot to come is tested. Negative once too many have."""
        lost = self.counts.lost if count_lost else 0
        tests = self.counts.tests + self.counts.to_come + lost
        return floor(tests * (1 - self.share)) - self.counts.failed - lost

    def _compliance(self, tests: int) -> Fraction | None:
        return 100 * Fraction(self.counts.passed, tests) / self.share if tests else None


class Grade(NamedTuple):
    compliance: Fraction | None = None
    level: str | None = None
    withheld_percent: float | None = None


@dataclass(frozen=True)
class Judgement:
    standards: Mapping[Kind, Standard]
    measured: Grade
    worst_case: Grade  # With every missing slot counted as a failed test.
    complete: bool

    @property
    def outcome(self) -> Outcome:
        if self.measured.compliance is None:
            return "none"
        if not self.complete:
            return "incomplete"
        return "pass" if self.measured.compliance >= 100 else "fail"

    def outlook(self, *, has_evenings: bool, can_get_evenings: bool) -> Outlook:
        """How the week will end, given whether every location has, or can still get, its evenings."""
        standards = self.standards.values()
        if any(standard.out_of_reach for standard in standards):
            return "failing"
        if has_evenings and (self.worst_case.compliance or 0) >= 100:
            return "safe"
        to_come = any(standard.counts.to_come for standard in standards)
        if to_come and can_get_evenings and all(standard.holds_so_far for standard in standards):
            return "on_track"
        return "at_risk"


def judge(counts: Mapping[Kind, Counts], rules: Rules, *, enough_evenings: bool = True) -> Judgement:
    standards = {kind: Standard(counts[kind], exact(pass_percent(rules, kind)) / 100) for kind in KINDS}
    return Judgement(
        standards,
        measured=_grade([standard.compliance for standard in standards.values()], rules),
        worst_case=_grade([standard.worst_case for standard in standards.values()], rules),
        complete=enough_evenings and all(counts[k].expected and not counts[k].missing for k in KINDS),
    )


def _grade(compliances: list[Fraction | None], rules: Rules) -> Grade:
    """Grade by the lowest of the standards' compliances. If one is unknown, there is no grade."""
    known = [compliance for compliance in compliances if compliance is not None]
    if len(known) < len(compliances):
        return Grade()
    lowest = min(known)
    if lowest >= 100:
        return Grade(lowest, "full", 0 if rules.levels else None)
    for level in sorted(rules.levels, key=lambda level: -level.from_compliance):
        if lowest >= exact(level.from_compliance):
            return Grade(lowest, level.level, level.withheld_percent)
    return Grade(lowest, "fail")


def shown(compliance: Fraction | None) -> float | None:
    """Round down to two decimals, so that a figure never looks as if it had reached the next level."""
    return None if compliance is None else floor(compliance * 100) / 100

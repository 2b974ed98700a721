"""The verdict: a pure function of counts and a revision's rules, in exact arithmetic."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import floor
from typing import Any, Literal, NamedTuple, get_args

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
    # These two count for the tests that ran, but the worst case does not trust them.
    overexcused: int = 0  # Excused slots of locations at which over half are excused.
    too_brief: int = 0  # Speed tests that passed, but lasted under half of the profile's shortest length.

    @property
    def failed(self) -> int:
        return self.tests - self.passed

    @property
    def missing(self) -> int:
        return self.lost + self.to_come

    def in_tests(self, per_slot: int) -> "Counts":
        """Count each missing slot as this many tests, which for latency is the packets of a ping."""
        lost, to_come, overexcused = (n * per_slot for n in (self.lost, self.to_come, self.overexcused))
        return self._replace(lost=lost, to_come=to_come, overexcused=overexcused)

    def at_worst(self) -> "Counts":
        """The counts if every lost or overexcused slot is a failed test, and so is every too brief test."""
        tests = self.tests + self.lost + self.overexcused
        return Counts(tests, self.passed - self.too_brief, self.expected, to_come=self.to_come)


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
        return self._compliance(self.counts.passed, self.counts.tests)

    @property
    def worst_case(self) -> Fraction | None:
        """The compliance at worst, and if every slot to come fails too."""
        worst = self.counts.at_worst()
        return self._compliance(worst.passed, worst.tests + worst.to_come)

    @property
    def holds_so_far(self) -> bool:
        """Whether the standard is met at worst, with the slots to come left out."""
        return self.met_by(self.counts.at_worst())

    @property
    def out_of_reach(self) -> bool:
        """Whether the standard fails even if every slot to come passes and the lost ones are forgiven."""
        return self.spare(count_lost=False) < 0

    def met_by(self, counts: Counts) -> bool:
        """Whether a part of the tests, such as one hour's, would meet the standard by itself."""
        return counts.passed * self.share.denominator >= counts.tests * self.share.numerator

    def spare(self, *, count_lost: bool) -> int:
        """How many more tests may fail, if every slot to come is tested. Negative once too many have."""
        counts = self.counts.at_worst() if count_lost else self.counts
        return floor((counts.tests + counts.to_come) * (1 - self.share)) - counts.failed

    def _compliance(self, passed: int, tests: int) -> Fraction | None:
        return 100 * Fraction(passed, tests) / self.share if tests else None


class Grade(NamedTuple):
    compliance: Fraction | None = None
    level: str | None = None
    withheld_percent: float | None = None


@dataclass(frozen=True)
class Judgement:
    standards: Mapping[Kind, Standard]
    measured: Grade
    worst_case: Grade  # With every missing slot, and all that `Counts.at_worst` doubts, as a failed test.
    final: bool  # False for a rehearsal, and for a week or year that is not over.
    lacking: bool

    @property
    def outcome(self) -> Outcome:
        if self.measured.compliance is None:
            return "none"
        if not self.final:
            return "incomplete"
        if self.measured.compliance < 100:
            return "fail"
        return "pass" if self._safe else "incomplete"

    def outlook(self, *, can_be_whole: bool) -> Outlook:
        """How it will end, given whether the tests to come can make up for all that is lacking."""
        standards = self.standards.values()
        if any(standard.out_of_reach for standard in standards):
            return "failing"
        if self._safe:
            return "safe"
        to_come = any(standard.counts.to_come for standard in standards)
        if to_come and can_be_whole and all(standard.holds_so_far for standard in standards):
            return "on_track"
        return "at_risk"

    @property
    def _safe(self) -> bool:
        return not self.lacking and (self.worst_case.compliance or 0) >= 100


def judge(
    counts: Mapping[Kind, Counts], rules: Rules, *, final: bool, lacking: bool, withholds: bool = True
) -> Judgement:
    """Grade the counts. Unless `withholds`, as in a pre-testing year, no level costs any support."""
    standards = {kind: Standard(counts[kind], exact(pass_percent(rules, kind)) / 100) for kind in KINDS}
    measured = _grade([standard.compliance for standard in standards.values()], rules, withholds)
    worst_case = _grade([standard.worst_case for standard in standards.values()], rules, withholds)
    return Judgement(standards, measured, worst_case, final, lacking)


def _grade(compliances: list[Fraction | None], rules: Rules, withholds: bool) -> Grade:
    """Grade by the lowest of the standards' compliances. If one is unknown, there is no grade."""
    known = [compliance for compliance in compliances if compliance is not None]
    if len(known) < len(compliances):
        return Grade()
    lowest = min(known)
    if lowest >= 100:
        return Grade(lowest, "full", 0 if rules.levels else None)
    for level in sorted(rules.levels, key=lambda level: -level.from_compliance):
        if lowest >= exact(level.from_compliance):
            return Grade(lowest, level.level, level.withheld_percent if withholds else 0)
    return Grade(lowest, "fail")


def shown(compliance: Fraction | None) -> float | None:
    """Round down to two decimals, so that a figure never looks as if it had reached the next level."""
    return None if compliance is None else floor(compliance * 100) / 100


def grade_fields(grade: Grade) -> dict[str, Any]:
    """A grade as the JSON of a verdict gives it."""
    withheld = grade.withheld_percent
    return {
        "compliance": shown(grade.compliance),
        "level": grade.level,
        "withheld_percent": int(withheld) if withheld and withheld == int(withheld) else withheld,
    }

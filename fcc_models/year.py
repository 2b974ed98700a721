"""The year's verdict: a pure function of its quarters' summaries. All their tests are judged together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from functools import cached_property
from typing import Annotated

from pydantic import BaseModel, PlainSerializer

from fcc_models.notices import Notice
from fcc_models.profiles import DECLARED_STANDARDS, Profile, Rules
from fcc_models.quarter import Quarter
from fcc_models.reports import Kind
from fcc_models.verdict import KINDS, Counts, Grade, Judgement, Outcome, Outlook, judge, total

# Stored by name, so that a field which `Counts` gains later shifts no stored figure.
_NamedCounts = Annotated[Counts, PlainSerializer(Counts._asdict, return_type=dict[str, int])]


class QuarterSummary(BaseModel, frozen=True):
    """A quarter's verdict in brief: all that the year and the standing need of it.

    Filings store this for good, so it must go on reading all that it ever read. Give a new field a default.
    The defaults describe a quarter that could not be judged.
    """

    campaigns: list[str]
    week: date | None = None  # The first day, if only one week of the quarter was judged.
    results_left_out: int = 0  # The quarter's results outside that week.
    rules: Rules | None = None
    waiver: str | None = None
    simulated: bool = False
    practice: bool = False
    rehearsal: bool = False
    outcome: Outcome = "none"
    outlook: Outlook | None = None
    compliance: float | None = None
    level: str | None = None
    withheld_percent: int | float | None = None
    counts: dict[Kind, _NamedCounts] = dict.fromkeys(KINDS, Counts())  # With missing slots counted in tests.
    has_results: bool = False
    complete: bool = False  # Whether no slot is missing.
    complete_weeks: list[date] = []
    over: bool = True
    lacking: bool = True
    can_be_whole: bool = False
    sample_size: int = 0  # How many locations it has.
    sample_size_needed: int = 0
    owes_from: str | None = None  # The quarter from which its campaigns make the obligation owe filings.
    warnings: list[Notice] = []

    @property
    def planned(self) -> bool:
        """Whether it expects slots, which a quarter with only a stray result does not."""
        return bool(self.counts["latency"].expected)

    @property
    def judged(self) -> bool:
        """False if the verdict was refused, as when the quarter's campaigns disagree on their rules."""
        return self.rules is not None

    @property
    def figures(self) -> list[object]:
        """The outcome, and all that the year's outcome rests on. Two filings that differ here are not one.

        Stored digests are made of this list, so changing it makes every certified quarter seem changed.
        """
        tests = [
            (each.tests, each.passed, each.lost, each.to_come, each.overexcused, each.too_brief)
            for each in self.counts.values()
        ]
        grade = self.outcome, self.compliance, self.withheld_percent
        return [*grade, self.rehearsal, self.lacking, bool(self.complete_weeks), self.results_left_out, tests]


@dataclass(frozen=True)
class Year:
    quarters: Mapping[Quarter, QuarterSummary]  # In order, of those whose tests count.
    owed: Sequence[Quarter]  # The year's quarters, less those that are attested or after the last.
    present: Quarter
    profile: Profile
    rules: Rules
    declared: float | None = None  # The figure for the standard that the profile has measured elsewhere.
    withholds: bool = True

    @property
    def quarters_needed(self) -> int:
        return min(1, len(self.owed)) if self.profile == "bead" else len(self.owed)

    @property
    def untested(self) -> list[Quarter]:
        """The needed quarters without results. BEAD needs one quarter, and any will do."""
        tested = [quarter for quarter, summary in self.quarters.items() if summary.has_results]
        return [] if self.profile == "bead" and tested else [q for q in self.owed if q not in tested]

    @property
    def undeclared(self) -> bool:
        return self.profile in DECLARED_STANDARDS and self.declared is None

    @property
    def misses_declared(self) -> bool:
        return self.declared is not None and not DECLARED_STANDARDS[self.profile].met_by(self.declared)

    @property
    def complete(self) -> bool:
        return sum(summary.complete for summary in self.quarters.values()) >= max(1, self.quarters_needed)

    @cached_property
    def final(self) -> bool:
        """Whether the year has all the tests that it will get. A rehearsed year never has."""
        over = all(summary.over and not summary.rehearsal for summary in self.quarters.values())
        return over and not self._unplanned and all(quarter < self.present for quarter in self.untested)

    @cached_property
    def judgement(self) -> Judgement:
        """The judgement of the tests. A quarter that is not planned yet counts as large as the latest."""
        summaries, counts = self.quarters.values(), {}
        planned = [summary for summary in summaries if summary.planned]
        for kind in KINDS:
            latest = planned[-1].counts[kind] if planned else Counts()
            ahead = Counts(to_come=len(self._unplanned) * (latest.tests + latest.missing))
            counts[kind] = total([*(summary.counts[kind] for summary in summaries), ahead])
        whole = self._enough([not each.lacking or self._has_whole_week(each) for each in summaries])
        lacking = not whole or bool(self.untested) or self.undeclared or not self._sound
        return judge(counts, self.rules, final=self.final, lacking=lacking, withholds=self.withholds)

    @property
    def outcome(self) -> Outcome:
        outcome = self.judgement.outcome
        return "fail" if self.misses_declared and self.final and outcome != "none" else outcome

    @property
    def grade(self) -> Grade:
        """The tests' grade. No source gives a level for missing a declared standard, so that has none."""
        grade = self.judgement.measured
        return Grade(grade.compliance, "fail") if self.misses_declared and grade.level == "full" else grade

    @property
    def outlook(self) -> Outlook | None:
        if not any(summary.outlook for summary in self.quarters.values()):
            return None
        if self.misses_declared:
            return "failing"
        possible = [each.can_be_whole or self._has_whole_week(each) for each in self._expected.values()]
        possible += [True for _ in self._unplanned]
        possible += [False for q in self.untested if q < self.present]
        return self.judgement.outlook(can_be_whole=self._enough(possible) and self._sound)

    def must_pass(self, kind: Kind) -> Fraction | None:
        """The percentage of the tests to come that must pass. Above 100, the standard is out of reach."""
        standard = self.judgement.standards[kind]
        if not (to_come := standard.counts.to_come):
            return None
        return Fraction(100 * max(0, to_come - standard.spare(count_lost=False)), to_come)

    def _enough(self, whole: list[bool]) -> bool:
        return any(whole) if self.profile == "bead" else all(whole)

    def _has_whole_week(self, summary: QuarterSummary) -> bool:
        """Whether a BEAD quarter that lacks something has one week that does not, which is all it needs."""
        return self.profile == "bead" and bool(summary.complete_weeks)

    @property
    def _sound(self) -> bool:
        """False if a quarter could not be judged, or a simulated one was certified among real ones."""
        summaries = self.quarters.values()
        mixed = len({each.simulated for each in summaries if each.has_results}) > 1
        return all(each.judged for each in summaries) and not mixed

    @property
    def _expected(self) -> dict[Quarter, QuarterSummary]:
        return {quarter: summary for quarter, summary in self.quarters.items() if summary.planned}

    @property
    def _unplanned(self) -> list[Quarter]:
        """The quarters that the year still needs and can get, but that have no windows yet."""
        ahead = [
            quarter for quarter in self.owed if quarter >= self.present and quarter not in self._expected
        ]
        return ahead[: 0 if self._expected else 1] if self.profile == "bead" else ahead

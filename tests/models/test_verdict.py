"""The verdict as a pure function of counts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fcc_models import verdict
from fcc_models.profiles import Rules, profile_rules
from fcc_models.quarter import Quarter
from fcc_models.verdict import KINDS, Counts, shown

FCC, BEAD = (Rules.model_validate(profile_rules(profile, 25, 3)) for profile in ("fcc", "bead"))
PERFECT = dict.fromkeys(KINDS, Counts(100, 100, 100))


def judge(counts, rules, final=True, lacking=False, **options):
    return verdict.judge(counts, rules, final=final, lacking=lacking, **options)


def test_the_worked_example():
    counts = {
        "download": Counts(100, 65, 105, 5),
        "upload": Counts(100, 80, 100),
        "latency": Counts(200, 190, 200),
    }
    found = judge(counts, FCC)
    assert [standard.compliance for standard in found.standards.values()] == [81.25, 100, 100]
    assert found.measured == (81.25, "2", 10)
    assert (shown(found.worst_case.compliance), found.worst_case.level) == (77.38, "2")
    assert found.outcome == "fail"


@pytest.mark.parametrize(("kind", "share"), [("download", 80), ("upload", 80), ("latency", 95)])
@pytest.mark.parametrize(
    ("boundary", "on", "under"),
    [
        (100, ("full", 0), ("1", 5)),
        (85, ("1", 5), ("2", 10)),
        (70, ("2", 10), ("3", 15)),
        (55, ("3", 15), ("4", 25)),
    ],
)
def test_a_level_starts_right_on_its_boundary(kind, share, boundary, on, under):
    def grade(passed):
        return judge(PERFECT | {kind: Counts(10**9, passed, 10**9)}, FCC).measured

    just_enough = share * boundary * 10**5
    assert grade(just_enough) == (boundary, *on)
    assert grade(just_enough - 1)[1:] == under
    assert shown(grade(just_enough - 1).compliance) == boundary - 0.01


def test_bead_passes_or_fails_and_withholds_nothing():
    assert judge(PERFECT, BEAD).measured[1:] == ("full", None)
    failing = judge(PERFECT | {"upload": Counts(100, 79, 100)}, BEAD)
    assert (failing.outcome, *failing.measured[1:]) == ("fail", "fail", None)


def test_a_kind_with_no_tests_gives_no_verdict():
    found = judge(PERFECT | {"upload": Counts(expected=100)}, FCC)
    assert (found.outcome, found.measured) == ("none", (None, None, None))


@pytest.mark.parametrize(
    ("uploads", "final", "lacking", "outcome"),
    [
        (Counts(80, 80, 100, lost=20), True, False, "pass"),
        (Counts(79, 79, 100, lost=21), True, False, "incomplete"),
        (Counts(79, 79, 100, excused=21), True, False, "pass"),
        (Counts(79, 79, 100, excused=21, overexcused=21), True, False, "incomplete"),
        (Counts(100, 100, 100, too_brief=21), True, False, "incomplete"),
        (Counts(100, 100, 100), True, True, "incomplete"),
        (Counts(100, 100, 100), False, False, "incomplete"),
        (Counts(100, 79, 100), True, True, "fail"),
        (Counts(100, 79, 100), False, False, "incomplete"),
    ],
)
def test_a_pass_needs_the_worst_case_and_a_failure_only_the_tests_that_ran(uploads, final, lacking, outcome):
    assert judge(PERFECT | {"upload": uploads}, FCC, final, lacking).outcome == outcome


@st.composite
def counts(draw):
    passed, failed, lost, to_come = (draw(st.integers(0, 200)) for _ in range(4))
    return Counts(passed + failed + 1, passed + 1, passed + failed + 1 + lost + to_come, lost, to_come)


@given(st.fixed_dictionaries(dict.fromkeys(KINDS, counts())), st.sampled_from(KINDS))
def test_one_more_failed_or_missing_test_never_improves_the_worst_case(before, kind):
    c, worst = before[kind], judge(before, FCC).worst_case
    added = [c._replace(tests=c.tests + 1), c._replace(lost=c.lost + 1), c._replace(to_come=c.to_come + 1)]
    turned = [
        c._replace(passed=c.passed - 1),
        c._replace(tests=c.tests - 1, passed=c.passed - 1, lost=c.lost + 1),
    ]
    for worse in added + turned:
        after = judge(before | {kind: worse}, FCC).worst_case
        assert after.compliance <= worst.compliance
        assert after.withheld_percent >= worst.withheld_percent


@given(counts(), st.sampled_from(KINDS), st.booleans())
def test_the_failures_to_spare_are_just_what_the_standard_can_take(c, kind, count_lost):
    def passes(more_failures):
        final = Counts(c.tests + c.to_come + c.lost * count_lost, c.passed + c.to_come - more_failures)
        return judge(PERFECT | {kind: final}, FCC).measured.level == "full"

    spare = judge(PERFECT | {kind: c}, FCC).standards[kind].spare(count_lost=count_lost)
    assert passes(spare)
    assert not passes(spare + 1)


def test_filing_is_due_on_the_15th_after_the_quarter():
    due = [str(Quarter.parse(quarter).file_by) for quarter in ("2027Q1", "2027q4")]
    assert due == ["2027-04-15", "2028-01-15"]

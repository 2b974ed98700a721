"""A real week, with its few losses, passes. One that only looks good does not."""

from datetime import timedelta

import pytest

from fcc_models.api.definitions import Definitions
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal
from fcc_models.terms import Terms
from fcc_workers.reporting import wording
from fcc_workers.services import definitions
from tests.support import weeks
from tests.support.actor import TESTER
from tests.support.weeks import (
    APRIL,
    archive,
    at,
    create,
    definition,
    downloads_at,
    evenings,
    export,
    pick,
    result,
    sample,
    store,
    update,
    verdict,
    write_pmm,
)

pytestmark = pytest.mark.usefixtures("database")
THREE = "01", "02", "03"


def failed(results):
    return [each | {"status": "failed", "cause": "offline"} for each in results]


def judged(terms, *names):
    return weeks.judged(*names, terms=terms)


def assert_lacks(folder, words):
    """The verdict, the outlook and the export agree on what is lacking."""
    outcome, outlook, lacks = pick(verdict().answer(), "outcome", "outlook", "lacks")
    assert (outcome, outlook, lacks[0]) == ("incomplete", "at_risk", words)
    with pytest.raises(Refusal) as refused:
        export(folder, incomplete=False)
    assert words in refused.value.message


def test_a_good_week_passes_with_twenty_pings_lost():
    create()
    store(evenings()[:-20])
    assert pick(verdict().answer(), "outcome", "complete", "lacks") == ("pass", False, [])


def test_a_home_that_is_offline_for_an_evening_counts_through_the_worst_case_alone():
    create(locations=sample(*THREE))
    store(evenings() + evenings(location="02") + evenings(range(6), "03") + failed(evenings([6], "03")))
    answer = verdict().answer()
    assert pick(answer, "outcome", "lacks", "causes") == ("pass", [], {"offline": 372})
    assert answer["worst_case"]["compliance"] == 100.25


def test_one_ping_is_no_evening(tmp_path):
    create(locations=sample(*THREE))
    store(evenings() + evenings(location="02") + evenings(range(6), "03") + [result("latency", at(6), "03")])
    words = "location 03 has no result of some kinds on the evening of 2025-01-19 (download, upload)"
    assert_lacks(tmp_path, words)


def test_an_evening_on_which_no_download_ran_anywhere_is_lacking(tmp_path):
    create()
    thursday = [each for each in evenings([3]) if each["kind"] == "download"]
    store([each for each in evenings() if each not in thursday] + failed(thursday))
    words = "some kinds of test could be run at no location on the evening of 2025-01-16 (download)"
    assert_lacks(tmp_path, words)


def test_a_location_that_never_ran_an_upload_is_lacking(tmp_path):
    create(locations=sample("01", "02"))
    uploads = [each for each in evenings(location="02") if each["kind"] == "upload"]
    store(
        evenings() + [each for each in evenings(location="02") if each["kind"] != "upload"] + failed(uploads)
    )
    assert_lacks(tmp_path, "not one upload test could be run at location 02")


def test_a_week_of_seven_pings_does_not_export_unasked(tmp_path):
    create()
    store([result("latency", at(day)) for day in range(7)])
    with pytest.raises(Refusal, match="and 6 more such gaps"):
        export(tmp_path, incomplete=False)


def test_a_finished_week_whose_tests_fall_short_fails_whatever_it_lacks():
    create()
    store(downloads_at(1, evenings(range(5))))
    assert [verdict(now=now).answer()["outcome"] for now in (at(5), at(7))] == ["incomplete", "fail"]


def test_a_week_of_crosstalk_with_three_tests_is_no_pass():
    create()
    ran = [result(kind, at(0, seconds=5)) for kind in ("download", "upload", "latency")]
    store(ran + [each | {"status": "crosstalk"} for each in evenings() if each not in ran])
    answer = verdict().answer()
    assert pick(answer, "outcome", "compliance") == ("incomplete", 105.26)
    assert answer["worst_case"]["compliance"] == 0.04


@pytest.mark.parametrize(("profile", "excused", "outcome"), [("fcc", 360, "pass"), ("bead", 0, "incomplete")])
def test_bead_excuses_no_ping(profile, excused, outcome):
    create(profile=profile)
    busy = [each for each in evenings() if each["kind"] == "latency" and each["started_at"].hour == 18][:360]
    store([each | {"status": "crosstalk"} if each in busy else each for each in evenings()])
    answer = verdict().answer()
    assert (answer["outcome"], *pick(answer["latency"], "excused", "lost")) == (
        outcome,
        excused,
        360 - excused,
    )
    assert answer["causes"] == ({} if excused else {"cross-talk": 360})


@pytest.mark.parametrize(("seconds", "outcome"), [(0.01, "incomplete"), (4.999, "incomplete"), (5, "pass")])
def test_the_worst_case_fails_a_speed_test_of_under_half_the_shortest_length(seconds, outcome):
    create()
    store([each | {"ended_at": each["started_at"] + timedelta(seconds=seconds)} for each in evenings()])
    assert pick(verdict().answer(), "outcome", "compliance") == (outcome, 105.26)


def test_a_rehearsals_brief_speed_tests_are_trusted():
    create(cadence={"latency_every_seconds": 120})
    store([each | {"ended_at": each["started_at"] + timedelta(seconds=1)} for each in evenings()])
    assert verdict().answer()["worst_case"]["compliance"] == 105.26


def test_a_whole_selection_needs_the_samples_size_and_a_part_does_not():
    create()
    store(evenings())
    short = judged(Terms(sample_size=5)).answer()
    assert pick(short, "outcome", "lacks") == (
        "incomplete",
        ["the sample has 1 of the 5 locations that are owed"],
    )
    assert judged(Terms(sample_size=1)).answer()["outcome"] == "pass"
    assert judged(Terms(sample_size=5, left_out=("west",))).answer()["outcome"] == "pass"


def test_a_replacement_and_a_retest_of_the_same_location_do_not_enlarge_the_sample():
    create(), create("retest", schedule={"week_of": "2025-02-03"}, locations=sample("02"))
    update(at(3, -60), locations=sample("02", replaces="01"))
    assert judged(Terms(), "week", "retest").sample_size == 1


@pytest.mark.parametrize(
    "rules", [{"speed_percent_of_tier": 10}, {"evenings": 1}, {"latency_ms": 101}, {"evening_from_hour": 19}]
)
def test_looser_rules_make_a_rehearsal_unless_a_waiver_is_named(rules):
    create(rules=rules)
    store(evenings())
    assert pick(judged(Terms()).answer(), "outcome", "outlook", "rehearsal") == ("incomplete", None, True)
    waived = judged(Terms(waiver="DA 25-1"))
    assert pick(waived.answer(), "outcome", "rehearsal", "waiver") == ("pass", False, "DA 25-1")
    assert wording.marks(waived) == ["WAIVER: DA 25-1"]


def test_only_the_judging_rules_must_agree_and_stricter_ones_need_no_waiver():
    create(rules={"latency_ms": 50}), create("lax", locations=sample("03"))
    create("west", rules={"latency_ms": 50, "retry_seconds": 30}, locations=sample("02"))
    store(evenings()), store(evenings(location="02"), "west")
    assert judged(Terms(), "week", "west").answer()["outcome"] == "pass"
    with pytest.raises(Refusal, match=r"lax and week differ in rules\.latency_ms"):
        judged(Terms(), "week", "lax")


def test_nothing_is_withheld_in_pre_testing_and_a_part_names_no_withholding():
    create()
    store(downloads_at(1, evenings()))
    whole, early, part = map(judged, (Terms(), Terms(pre_testing=True), Terms(left_out=("west",))))
    figures = [pick(each.answer(), "outcome", "level", "withheld_percent") for each in (whole, early, part)]
    assert figures == [("fail", "4", 25), ("fail", "4", 0), ("fail", "fail", None)]
    assert wording.summary(part)[1:] == [
        "PART of an obligation: USAC judges it together with west.",
        "FAIL: compliance 0.00%",
    ]


def test_a_wrong_imports_week_can_be_corrected(tmp_path):
    write_pmm(
        tmp_path, latency=[f"01,S01,host,2025-01-{d} 18:00:00:000-06:00,20,1,1,1," for d in range(13, 20)]
    )
    archive(tmp_path, more="schedule.week_of = [2025-01-19, 2025-04-07]")
    assert verdict("past").answer()["latency"]["tests"] == 1
    update(APRIL, "past", correct=Quarter(2025, 1))
    answer = verdict("past").answer()
    assert (answer["latency"]["tests"], answer["other_quarters"]) == (7, [])
    assert verdict("past", quarter=Quarter(2025, 2)).answer()["latency"]["expected"] == 0


def test_create_warns_of_looser_rules():
    rules = {"evenings": 1, "speed_pass_percent": 90, "retry_seconds": 30}
    created = definitions.create(TESTER, Definitions(definitions=[definition(rules=rules)]))
    [looser] = [each for each in created.warning_details if each.code == "looser_rules"]
    assert looser.values["rules"] == ["evenings"]

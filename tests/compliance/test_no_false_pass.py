"""Weeks that could be mistaken for a pass, or for a failure."""

from datetime import date, datetime, timedelta

import pytest

from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal
from tests.support.weeks import (
    APRIL,
    archive,
    at,
    create,
    downloads_at,
    evenings,
    export,
    judged,
    owes,
    pick,
    result,
    said,
    sample,
    store,
    update,
    verdict,
    write_pmm,
)

pytestmark = pytest.mark.usefixtures("database")


def test_a_quarter_has_the_tier_of_its_latest_revision_with_results_that_count():
    create(download_mbps=2.5)
    store(downloads_at(10, evenings(range(2))))
    update(at(2, -60))
    store(downloads_at(26, evenings(range(2, 7))))
    update(at(7, -60), download_mbps=1)
    store([result("download", at(7)), result("download", at(6, 1), status="failed")])  # Neither counts.
    assert pick(verdict().answer(), "outcome", "compliance") == ("fail", 89.28)
    assert "Revision 2, of Wed 2025-01-15 17:00:00 CST, changed download_mbps from 2.5 to 25." in said()


@pytest.mark.parametrize("updated", [at(20), APRIL])
def test_a_result_from_before_its_revision_does_not_bring_that_revisions_tier(world, updated):
    world.spoilt, world.now = True, at(-30)
    create(download_mbps=100)
    world.now = APRIL
    store(evenings())
    update(updated, schedule={"week_of": "2025-05-05"})
    store([result("latency", at(0, 5, seconds=30))])
    assert pick(verdict().answer(), "outcome", "compliance") == ("fail", 0)


def test_a_quarter_whose_only_result_is_from_before_its_revision_keeps_the_planned_tier(world):
    world.spoilt, world.now = True, at(-30)
    create(download_mbps=100)
    world.now = APRIL
    update(APRIL, schedule={"week_of": "2025-05-05"})
    store([result("download", at(0, 5))])
    assert verdict().config.download_mbps == 100


def test_results_from_before_the_campaign_existed_go_by_their_latest_revision(world):
    world.spoilt, world.now = True, APRIL
    create(download_mbps=2.5)
    store(downloads_at(10, evenings(range(2))))
    update(APRIL + timedelta(hours=1))
    store(downloads_at(26, evenings(range(2, 7))))
    assert pick(verdict().answer(), "outcome", "compliance") == ("fail", 89.28)


def test_a_correction_reaches_the_advertised_speeds_and_the_filed_subscribers(tmp_path):
    def served_by(subscriber):
        return sample("01", subscriber_id=subscriber, advertised_download_mbps=5)

    def filed(folder):
        export(tmp_path / folder)
        return {line.split(",")[1] for line in (tmp_path / folder / "speed.csv").read_text().splitlines()[1:]}

    create()
    store(evenings(range(2)))
    update(at(2, -60), locations=sample("01", subscriber_id="second"))
    store(evenings(range(2, 7)))
    for spelling in ("secnod", "2nd"):
        update(APRIL, correct=Quarter(2025, 1), locations=served_by(spelling))
    assert filed("corrected") == {"S01", "2nd"}
    assert verdict().tally.results_of("download").above_advertised == 42

    update(APRIL, locations=served_by("moved in since"))
    update(APRIL, correct=Quarter(2025, 1), locations=served_by("moved in since"), download_mbps=10)
    assert filed("again") == {"S01", "2nd"}


def test_stored_results_from_the_future_make_no_pass():
    create()
    store(evenings())
    outcome, [lack] = pick(verdict(now=at(-12)).answer(), "outcome", "lacks")
    assert outcome == "incomplete"
    assert lack.startswith("it has results that are dated in the future, up to Sun 2025-01-19 23:59")
    assert pick(verdict(now=at(6, 357)).answer(), "outcome", "lacks") == ("pass", [])


@pytest.mark.parametrize(("excused", "failed", "outcome"), [(21, 0, "pass"), (22, 22, "incomplete")])
def test_the_worst_case_fails_excused_slots_where_they_are_over_half(excused, failed, outcome):
    create(locations=sample("01", "02"))
    busy = [each for each in evenings(location="02") if each["kind"] == "upload"][:excused]
    store([*evenings(), *(each for each in evenings(location="02") if each not in busy)])
    store([each | {"status": "crosstalk"} for each in busy])
    answer = verdict().answer()
    assert (answer["outcome"], answer["upload"]["worst_case"]["overexcused"]) == (outcome, failed)
    assert ("over half of a location's slots: 22. The worst case fails them." in said()) == bool(failed)


def test_an_export_of_part_of_an_obligation_says_so(tmp_path):
    for name, location in (("week", "01"), ("west", "02")):
        create(name, study_area="411001", locations=sample(location))
        store(evenings(location=location), name)
    assert export(tmp_path / "one")["verdict"]["left_out"] == ["west"]
    assert export(tmp_path / "both", "week", "west")["verdict"]["left_out"] == []


def test_only_a_correction_changes_a_week_that_is_over():
    create(download_mbps=2.5)
    store(downloads_at(10, evenings()))
    update(APRIL)
    assert verdict().answer()["outcome"] == "pass"
    update(APRIL, correct=Quarter(2025, 1))
    answer = verdict().answer()
    assert pick(answer, "outcome", "compliance") == ("fail", 0)
    assert pick(answer["judged_by"][0], "revision", "download_mbps") == (3, 25)
    assert "This quarter was corrected by revision 3" in said() and "ignore" not in said()


@pytest.mark.parametrize(("day", "named"), [(8, True), (88, True), (100, False)])
def test_a_pass_names_a_new_tier_that_does_not_judge_it_until_the_filing_is_due(day, named):
    create(download_mbps=2.5)
    store(downloads_at(10, evenings()))
    update(at(day))
    words = said(now=at(100))
    assert words.startswith("PASS")
    assert ("ignore revision 2, in which download_mbps is 25, not 2.5." in words) == named


def swap_before_the_last_evening():
    create(locations=sample("01", "02"))
    store(evenings() + evenings(range(6), "02"))
    update(at(6, -60), locations=sample("01", "03"))
    store(evenings([6], "03"))


def test_evenings_are_counted_for_each_location(tmp_path):
    swap_before_the_last_evening()
    assert pick(verdict().answer(), "outcome", "outlook", "evenings") == ("incomplete", "at_risk", 1)
    with pytest.raises(
        Refusal, match="each location needs 7 whole evenings in the sample: 02 has 6, 03 has 1"
    ):
        export(tmp_path, incomplete=False)


def test_a_replacement_counts_as_one_with_the_location_it_replaces_once_that_is_stated(tmp_path):
    swap_before_the_last_evening()
    stated = sample("01") + sample("03", replaces="02")
    update(APRIL, locations=stated)
    assert verdict().answer()["outcome"] == "incomplete"  # That quarter was over.
    update(at(8), locations=stated)
    assert pick(verdict().answer(), "outcome", "outlook", "evenings") == ("pass", "safe", 7)
    assert "02 then 03. Whether USAC accepts a replacement in mid-week is unknown." in said()

    owes(2)
    export(tmp_path, incomplete=False)
    (tmp_path / "sample.csv").write_text(
        "HUBB Location ID,Subscriber ID,Replaces\n01,S01,\n02,S02,\n03,S03,02\n"
    )
    archive(tmp_path, more='sample = "sample.csv"')
    assert verdict("past").answer()["locations"][1:] == [
        each | {"campaign": "past"} for each in verdict().answer()["locations"][1:]
    ]

    update(APRIL, locations=sample("01", "03"), correct=Quarter(2025, 1))
    assert verdict().answer()["outcome"] == "incomplete"


def test_locations_that_were_in_the_sample_together_are_not_one():
    create()
    store(evenings())
    update(at(6, -60), locations=sample("01", "02"))
    store(evenings([6], "02"))
    update(at(8), locations=sample("02", replaces="01"))
    assert pick(verdict().answer(), "outcome", "evenings") == ("incomplete", 1)


def test_testing_more_often_waives_nothing(tmp_path):
    night = {"cron": "0 3 13 1 *", "from": "2025-01-01", "until": "2025-01-31"}
    create(cadence={"speed_every_seconds": 1800}, schedule=night)
    speed = [result(kind, at(0, -900 + 30 * n)) for kind in ("download", "upload") for n in range(12)]
    store(speed + [result("latency", at(0, -900 + n)) for n in range(360)])
    answer = verdict().answer()
    assert pick(answer, "outcome", "rehearsal", "evenings") == ("none", False, 0)
    assert pick(answer["download"], "tests", "missing") == (0, 0)
    with pytest.raises(Refusal, match="the windows cover 0 of the 7"):
        export(tmp_path, incomplete=False, not_for_filing=True)


def test_a_sparser_cadence_is_a_rehearsal_that_exports_with_either_flag(tmp_path):
    create(cadence={"latency_every_seconds": 120})
    store(evenings())
    assert pick(verdict().answer(), "outcome", "outlook", "compliance") == ("incomplete", None, 105.26)
    assert said().startswith("REHEARSAL")
    with pytest.raises(Refusal, match="it is a rehearsal"):
        export(tmp_path, incomplete=False)
    export(tmp_path / "one", incomplete=True)
    export(tmp_path / "other", incomplete=False, not_for_filing=True)


def test_evenings_at_a_rehearsals_cadence_make_no_week_under_a_later_revision():
    create(cadence={"latency_every_seconds": 120})
    store(evenings(range(6)))
    update(at(6, -60))
    store(evenings([6]))
    assert pick(verdict().answer(), "outcome", "rehearsal", "evenings") == ("incomplete", False, 1)


def test_a_missing_ping_costs_as_many_tests_as_a_ping_has_packets():
    create(locations=sample("01", "02"))
    store(
        [each | {"packets_sent": 3, "packets_received": 3} for each in evenings() + evenings(range(6), "02")]
    )
    answer = verdict().answer()
    assert (answer["worst_case"]["compliance"], answer["latency"]["lost"]) == (97.74, 360)


def test_no_change_of_time_zone_moves_a_past_quarter():
    create(schedule={"week_of": "2025-03-25"})
    later = datetime.fromisoformat("2025-03-25T18:00-05:00") - at()
    week = evenings()
    store(
        [
            each | {key: each[key] + later for key in ("started_at", "ended_at") if key in each}
            for each in week
        ]
    )
    before = verdict().answer()
    update(APRIL, schedule={"week_of": "2025-03-25"}, timezone="America/New_York")
    assert verdict().answer() == before
    assert pick(before, "quarter", "outcome") == ("2025Q1", "pass")


def test_an_archive_without_a_schedule_says_that_its_week_was_inferred(tmp_path):
    write_pmm(tmp_path, latency=["01,S1,host,2025-01-14 18:00:00:000-06:00,20,1,1,1,"])
    archive(tmp_path)
    archive(tmp_path, "planned", "schedule.week_of = 2025-01-13")
    assert "its week was inferred from its results, as starting on 2025-01-14" in said("past")
    assert "inferred" not in said("planned")


@pytest.mark.parametrize(("days", "lost"), [(["01"], 0), (["01", "02"], 2518)])
def test_one_evening_outside_an_archives_schedule_is_a_stray_and_no_week(tmp_path, days, lost):
    dates = ["09-09", *(f"10-{day}" for day in days)]
    write_pmm(tmp_path, latency=[f"01,S1,host,2024-{day} 18:00:00:000-05:00,20,1,1,1," for day in dates])
    archive(tmp_path, more="schedule.week_of = 2024-09-09")
    answer = verdict("past").answer()
    assert pick(answer, "quarter", "complete") == ("2024Q4", False)
    assert pick(answer["latency"], "tests", "lost") == (len(days), lost)


def test_it_names_the_other_quarters_with_results_or_windows():
    create(schedule={"week_of": ["2024-09-09", "2025-04-07"]})
    store(
        [result("latency", datetime.fromisoformat(f"2024-{day}T19:00-05:00")) for day in ("09-09", "10-01")]
    )
    assert verdict(now=APRIL).quarter == Quarter(2024, 4)
    assert (
        "Other quarters with results: 2024Q3. Other quarters with scheduled windows and no results: 2025Q2."
    ) in said(now=APRIL)


@pytest.mark.parametrize(("profile", "flagged"), [("fcc", 1), ("bead", 2)])
def test_a_speed_test_under_the_profiles_length_is_counted_and_flagged(profile, flagged):
    create(profile=profile)
    lengths = {1: 9.999, 2: 10, 3: 15}
    store([result("download", at(0, n), ended_at=at(0, n, seconds=length)) for n, length in lengths.items()])
    assert pick(verdict().answer()["download"], "tests", "too_short") == (3, flagged)
    assert f"seconds: {flagged}. They count here" in said()
    assert ("three of BEAD's four standards" in said()) == (profile == "bead")


def test_it_names_every_rule_that_is_not_the_profiles():
    create(rules={"evenings": 1, "latency_ms": 250.5, "levels": []}, cadence={"speed_test_seconds": 10})
    assert (
        "differ from the fcc profile's: rules.latency_ms is 250.5, not 100;"
        " rules.levels is [], not [5% from 85, 10% from 70, 15% from 55, 25% from 0];"
        " rules.evenings is 1, not 7; cadence.speed_test_seconds is 10, not 15."
    ) in said()


def test_an_incomplete_quarter_points_to_its_complete_week(tmp_path):
    create(schedule={"week_of": ["2025-01-13", "2025-01-27"]})
    store(evenings([0, 1, *range(14, 21)]))
    assert verdict().complete_weeks == [date(2025, 1, 27)]
    assert "--week 2025-01-27" in said()
    owes(1)
    with pytest.raises(Refusal, match="or --week 2025-01-27 its complete week"):
        export(tmp_path, incomplete=False)
    answer = judged(week=date(2025, 1, 27)).answer()
    assert (answer["outcome"], answer["week"], answer["download"]["tests"]) == ("pass", "2025-01-27", 42)


def test_a_week_is_held_to_the_tier_of_its_quarter():
    two_weeks = {"week_of": ["2025-01-13", "2025-01-27"]}
    create(download_mbps=2.5, schedule=two_weeks)
    store(downloads_at(10, evenings()))
    update(at(10), schedule=two_weeks)
    store(evenings([14]))
    answer = judged(week=date(2025, 1, 13)).answer()
    assert pick(answer, "outcome", "compliance") == ("fail", 0)
    assert pick(answer["changes"][0], "key", "was", "value") == ("download_mbps", 2.5, 25)


@pytest.mark.parametrize("last", [19, 20])
def test_a_pass_says_if_its_evenings_are_not_consecutive(last):
    create(schedule={"cron": f"0 18 13-18,{last} 1 *", "from": "2025-01-01", "until": "2025-01-31"})
    store(evenings([*range(6), last - 13]))
    assert said().startswith("PASS")
    assert ("The 7 evenings are not consecutive" in said()) == (last == 20)


def test_a_week_with_every_download_put_off_has_no_verdict_and_says_why():
    create()
    store([each | {"status": "crosstalk"} if each["kind"] == "download" else each for each in evenings()])
    assert said().startswith("AT RISK: download tests fall short in the worst case NO VERDICT: no download")
    assert verdict().answer()["outcome"] == "none"

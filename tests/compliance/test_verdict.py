"""The verdict of stored results."""

from datetime import UTC, datetime, timedelta

import pytest

from fcc_models.api.campaigns import Activate
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.compliance.coverage import coverage, totals
from fcc_workers.engine import requests
from fcc_workers.reporting import tables, wording
from tests.support.actor import TESTER
from tests.support.weeks import MBIT, at, create, evenings, pick, result, sample, store, update, verdict

pytestmark = pytest.mark.usefixtures("database")


def activate(name):
    with db.transaction() as tx:
        requests.activate(tx, Activate(campaign=name, now=True), TESTER)


def test_a_full_week_passes():
    create()
    store(evenings())
    answer = verdict().answer()
    assert pick(answer, "quarter", "outcome", "complete", "compliance") == ("2025Q1", "pass", True, 105.26)
    assert [answer[kind]["expected"] for kind in ("download", "upload", "latency")] == [42, 42, 2520]


@pytest.mark.parametrize("lost", [0, 3, 6])
def test_a_week_with_a_lost_evening_never_reads_as_a_pass(lost):
    create()
    store(evenings(set(range(7)) - {lost}))
    found = verdict()
    answer = found.answer()
    assert pick(answer, "outcome", "complete") == ("incomplete", False)
    assert pick(answer["worst_case"], "compliance", "level") == (90.22, "1")
    (gap,) = answer["missing_slots"]
    assert pick(gap, "evening", "download", "upload", "latency") == (f"2025-01-{13 + lost}", 6, 6, 360)
    assert wording.outcome(found) == "INCOMPLETE: compliance 105.26% on the tests that ran"


def test_a_test_right_on_a_threshold_passes():
    create(upload_mbps=1.1)  # 80% of it is 0.8800000000000001 in floating point.
    store(
        [
            result("download", at(0, 0), bytes=20 * MBIT),
            result("download", at(0, 60), bytes=20 * MBIT - 1),
            result("upload", at(0, 0), bytes=1_100_000),
            result("upload", at(0, 60), bytes=1_099_999),
            result("latency", at(0, 0), latency_ms=100),
            result("latency", at(0, 1), latency_ms=100.499),
            result("latency", at(0, 2), latency_ms=100.5),
            result("latency", at(0, 3), packets_sent=3, packets_received=2),
            result("latency", at(0, 4), packets_received=0, latency_ms=None),
        ]
    )
    answer = verdict().answer()
    found = [pick(answer[kind], "tests", "passed") for kind in ("download", "upload", "latency")]
    assert found == [(2, 1), (2, 1), (7, 4)]


def test_what_is_no_test_is_counted_apart_and_only_crosstalk_fills_its_slot():
    create(schedule={"cron": "0 17 13 1 *", "from": "2025-01-01"})  # 17:00 to 23:00.
    store(
        [
            result("download", at(milliseconds=-1)),
            result("download", at()),
            result("download", at(0, 1)),
            result("download", at(0, 60), status="crosstalk"),
            result("download", at(0, 120), status="failed"),
            result("download", at(0, 300)),
        ]
    )
    download = verdict().answer()["download"]
    assert pick(download, "tests", "expected", "missing") == (2, 6, 3)
    assert download["not_counted"] == {"crosstalk": 1, "not_run": 1, "outside_hours": 1, "outside_windows": 1}


def test_six_flawless_evenings_are_not_a_week():
    create(schedule={"cron": "0 18 * * *", "from": "2025-01-13", "until": "2025-01-18"})
    store(evenings(range(6)))
    found = verdict()
    assert pick(found.answer(), "outcome", "evenings", "missing_slots") == ("incomplete", 6, [])
    assert list(wording.findings(found))[1:] == [
        "The windows cover 6 of the 7 whole evenings that are needed."
    ]


def test_an_update_rewrites_no_past():
    create(locations=sample("01", "02"))
    store(evenings(range(3)))
    update(at(2, 30), rules={"latency_ms": 10}, locations=sample("01", "03"))  # During the third evening.
    store(evenings(range(3, 7)) + evenings(range(3, 7), "03"))
    before = verdict().answer()
    assert [pick(gap, "location_id", "evening") for gap in before["missing_slots"]] == [
        ("02", f"2025-01-{day}") for day in (13, 14, 15)
    ]
    assert pick(before["latency"], "expected", "passed") == (2 * 2520, 0)  # All are held to 10 ms.

    update(at(10), schedule={"week_of": "2025-04-07"}, download_mbps=100, rules={"latency_pass_percent": 1})
    assert verdict().answer() == before | {"other_quarters": [{"quarter": "2025Q2", "has_results": False}]}


def test_during_the_week_it_says_what_can_still_fail_and_where_it_fails():
    create(locations=sample("01", "02"))
    store(
        evenings([0]) + [each | {"bytes": 1} for each in evenings([0, 1], "02") if each["kind"] != "latency"]
    )
    found = verdict(now=at(1, 360))
    download, latency = pick(found.answer(), "download", "latency")
    assert pick(download, "lost", "to_come", "can_still_fail", "out_of_reach") == (6, 60, 3, False)
    assert download["worst_case"]["can_still_fail"] == 0
    assert pick(latency, "lost", "to_come", "can_still_fail") == (1080, 3600, 198)
    assert [row[:4] for row in tables.failing(found).rows] == [["02", "12 of 12", "12 of 12", "0 of 0"]]

    store([result("download", at(2, 60 * hour), "02", bytes=1) for hour in range(4)])
    assert wording.headline(verdict(now=at(2, 240))) == "FAILING: the download standard is out of reach"


def test_slots_fill_across_words_and_hours_at_any_cadence():
    cadence = {"window_seconds": 7300, "latency_every_seconds": 7, "speed_every_seconds": 5000}
    create(cadence=cadence, schedule={"cron": "0 18 13 1 *", "from": "2025-01-01", "until": "2025-01-31"})
    store([result("latency", at(seconds=second)) for second in range(0, 7300, 3) if not 700 <= second < 770])
    store([result("download", at(seconds=second)) for second in (4999, 5000)])
    answer = verdict().answer()
    assert pick(answer["latency"], "expected", "missing") == (1043, 10)
    assert [pick(answer[kind], "expected", "missing") for kind in ("download", "upload")] == [(2, 0), (2, 2)]


def test_evenings_follow_the_local_clock_through_daylight_saving():
    create(schedule={"week_of": "2025-03-06"})
    opens = [datetime(2025, 3, day, hour, tzinfo=UTC) for day, hour in ((9, 0), (9, 23))]
    store([result("download", each + timedelta(milliseconds=n)) for each in opens for n in (-1, 0)])
    assert pick(verdict().answer()["download"], "tests", "missing") == (2, 40)


def test_without_a_schedule_the_activations_say_what_is_expected():
    create(schedule=None, cadence={"window_seconds": 600})
    activate("week")
    with db.transaction() as tx:
        tx.exec_driver_sql(
            "UPDATE activations SET (starts_at, ends_at) = (%s, %s)", (at(0, -300), at(0, -290))
        )
    store([result("latency", at(0, -300))])
    assert pick(verdict().answer()["latency"], "tests", "expected", "lost") == (1, 10, 9)


def test_it_covers_the_latest_quarter_with_results_by_the_local_calendar():
    create(schedule={"week_of": ["2024-12-25", "2025-01-13"]})
    store([result("download", at(-13, 359))])  # Already 2025 in UTC.
    assert verdict().quarter == Quarter(2024, 4)
    store(evenings([0]))
    assert pick(verdict().answer()["download"], "tests", "expected") == (6, 42)
    assert verdict(quarter=Quarter(2024, 4)).answer()["download"]["tests"] == 1


def test_only_campaigns_of_one_tier_are_pooled():
    for name, mbps in (("east", 25), ("west", 25), ("fast", 100)):
        create(name, download_mbps=mbps, locations=sample(name))
        store(evenings([0], name), name)
    assert verdict("west", "east", "west").answer()["download"]["tests"] == 12
    with pytest.raises(Refusal, match="east and fast differ in download_mbps"):
        verdict("east", "fast")


def test_results_far_above_the_advertised_speed_are_flagged_and_kept():
    create(locations=sample("01", advertised_download_mbps=30))
    store([result("download", at(0, n), bytes=45 * MBIT + n) for n in (0, 1)] + [result("upload", at())])
    answer = verdict().answer()
    assert pick(answer["download"], "passed", "above_advertised") == (2, 1)
    assert answer["upload"]["above_advertised"] == 0


def test_coverage_counts_the_open_windows_slots_that_ended_or_have_their_result():
    for name in ("week", "silent", "never-activated"):
        create(name, locations=sample("01", "02"))
    activate("week")
    activate("silent")
    store(evenings([0]) + [result("latency", at(1, 0, seconds=second)) for second in (0, 30, 60)])
    store([result("download", at(1, 0), status="crosstalk"), result("download", at(1, 61))])
    with db.transaction() as tx:
        found = coverage(tx, at(1, 90))
        assert list(coverage(tx, at(1, 90), "silent")) == ["silent"]
        assert coverage(tx, at(1, 360)) == {}
    assert found["week"].slots == {"download": (3, 1, 1), "upload": (2, 0, 0), "latency": (180, 2, 0)}
    assert totals(found.values())["latency"] == (360, 2, 0)

"""Where a week is heading, and what it still lacks."""

from datetime import timedelta

import pytest

from tests.support.weeks import (
    APRIL,
    at,
    create,
    downloads_at,
    evenings,
    pick,
    result,
    run_by_hand,
    said,
    sample,
    store,
    told,
    verdict,
)

pytestmark = pytest.mark.usefixtures("database")


def test_the_outlook_follows_the_week():
    def outlook(now):
        explained = told(now=now)
        return explained.verdict.outlook, explained.headline.partition(":")[0]

    create(locations=sample("01", "02"))
    assert outlook(at(0, seconds=59)) == (None, "NOT BEGUN")
    assert "withheld" not in said(now=at()) and verdict(now=at()).answer()["worst_case"]["level"] is None
    store(evenings([0]) + evenings([0], "02")[:-1])
    assert outlook(at(1)) == ("on_track", "ON TRACK")
    assert outlook(at(1, 60)) == ("at_risk", "AT RISK")  # The lost hour outweighs one evening.
    store(evenings(range(1, 6)) + evenings(range(1, 6), "02") + evenings([6]))
    assert outlook(at(6)) == ("on_track", "ON TRACK")
    store(evenings([6], "02"))
    assert outlook(at(7)) == ("safe", "PASS")
    assert "How USAC scores a missing test is unknown" in said() and "so far" not in said()
    store([result("upload", at(0, 1) + timedelta(seconds=n), bytes=1) for n in range(22)])
    assert outlook(at(7)) == ("failing", "FAIL")


def test_a_week_is_not_safe_while_one_location_lacks_an_evening():
    create(locations=sample("01", "02", "03"))
    store(evenings() + evenings(location="02") + evenings(range(6), "03"))
    answer = verdict().answer()
    assert (answer["worst_case"]["level"], answer["outlook"]) == ("full", "at_risk")


def test_a_week_that_is_run_by_hand_has_the_evenings_that_it_needs_still_to_come():
    create("planned"), create(schedule=None)
    run_by_hand(at(), at(0, 360))
    results = evenings([0])
    for name in ("planned", "week"):
        store(results[2:] + downloads_at(1, results[:2]), name)
    planned, by_hand = (verdict(name, now=at(0, 400)).answer() for name in ("planned", "week"))
    for answer in (planned, by_hand):
        assert answer["outlook"] == "at_risk"
        assert pick(answer["download"], "out_of_reach", "can_still_fail") == (False, 6)
    assert verdict(now=APRIL).outlook == "failing"

    store([result("download", at(0, n)) for n in range(1, 5)])
    assert verdict(now=at(0, 400)).outlook == "on_track"
    assert verdict(now=at(73)).outlook == "at_risk"  # The quarter has five evenings left.


def lacks(now):
    return verdict(now=now).answer()["lacks"]


def test_a_week_whose_last_evening_is_not_over_lacks_its_end():
    create()
    store([*evenings(range(6)), result("latency", at(6))])
    assert lacks(at(6, 1)) == ["its last evening is not over, with 371 of its slots still to come"]
    store([result(kind, at(6), status="failed") for kind in ("download", "upload")])
    assert lacks(at(7)) == [
        "some kinds of test could be run at no location on the evening of 2025-01-19 (download, upload)"
    ]


def test_an_evening_that_is_still_to_come_is_not_named_as_a_gap():
    create()
    store(evenings(range(5)))
    assert lacks(at(4, 400)) == ["its last evening is not over, with 744 of its slots still to come"]
    assert lacks(at(5, 400)) == ["location 01 lacks the whole evening of 2025-01-18"]


def test_a_week_is_safe_before_its_end_once_each_kind_has_run_on_its_last_evening():
    create()
    store(evenings(range(6)) + [each for each in evenings([6]) if each["started_at"] < at(6, 300)])
    explained = told(now=at(6, 300))
    assert (explained.verdict.outcome, explained.verdict.outlook) == ("incomplete", "safe")
    assert explained.headline.startswith("SAFE: the week passes even in the worst case")

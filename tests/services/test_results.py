import pytest

from fcc_models.api.results import ResultsRequest
from fcc_models.quarter import Quarter
from fcc_models.refusal import parse
from fcc_workers.services import results
from fcc_workers.services.paging import every_item
from tests.support.actor import TESTER
from tests.support.weeks import MBIT, at, create, result, sample, store, update, verdict

pytestmark = pytest.mark.usefixtures("database")


def listed(*keys, **filters):
    found = every_item(results.results, TESTER, parse(ResultsRequest, filters))
    return [tuple(each.as_json()[key] for key in keys) for each in found]


def test_each_test_shows_its_figure_whether_it_met_its_standard_and_its_cause():
    create()
    store(
        [
            result("download", at(0, 0), bytes=20 * MBIT),
            result("latency", at(0, 1), latency_ms=100.5),
            result("latency", at(0, 2), packets_received=0, latency_ms=None),
            result("upload", at(0, 3), status="crosstalk"),
            result("download", at(0, 60), status="failed", cause="offline"),
            result("latency", at(0, 61), latency_ms=20, packets_sent=3, packets_received=2),
        ]
    )
    assert listed("kind", "mbps", "latency_ms", "met", "cause", location="01") == [
        ("download", 20, None, True, None),
        ("latency", None, 100.5, False, None),
        ("latency", None, None, False, "no reply"),
        ("upload", None, None, None, "cross-talk"),
        ("download", None, None, None, "offline"),
        ("latency", None, 20, False, "1 of 3 packets lost"),
    ]
    assert listed("started_at", status="failed", kind="download") == [("2025-01-13T19:00:00-06:00",)]


def test_a_subscriber_is_followed_across_campaigns_and_pages(monkeypatch):
    monkeypatch.setattr("fcc_workers.services.paging.MAX_PAGE", 2)
    create("a", locations=sample("01", "02")), create("b")
    store([result("latency", at(day, 359), location) for day in (0, 2) for location in ("01", "02")], "a")
    store([result("download", at(1))], "b")
    update(at(3), "b", locations=[{"location_id": "01", "subscriber_id": "newcomer", "device": "SN"}])
    store([result("download", at(4))], "b")
    assert listed("campaign", subscriber="S01") == [("a",), ("b",), ("a",)]
    assert listed("subscriber_id", location="01", evening="2025-01-17") == [("newcomer",)]
    assert listed("location_id", campaign="a", evening="2025-01-13") == [("01",), ("02",)]
    assert len(listed()) == 6


def test_an_evening_stays_the_same_after_a_change_of_time_zone():
    create()
    store([result("latency", at(0, 330))])
    update(at(100), timezone="America/New_York", schedule={"week_of": "2025-07-07"})
    assert [listed("kind", evening=day) for day in ("2025-01-13", "2025-01-14")] == [[("latency",)], []]


def test_a_test_is_judged_by_its_quarters_tier_as_in_the_verdict():
    create(download_mbps=2.5)
    store([result("download", at(0), bytes=10 * MBIT)])
    update(at(1), download_mbps=25)
    store([result("download", at(2), bytes=26 * MBIT)])
    assert listed("threshold", "met", campaign="week") == [(20, False), (20, True)]


def test_each_quarter_has_its_own_tier_or_that_of_its_correction():
    create(download_mbps=2.5)
    store([result("download", at(0), bytes=10 * MBIT)])
    update(at(90), download_mbps=25)
    store([result("download", at(91), bytes=10 * MBIT)])
    assert listed("threshold", "met") == [(2, True), (20, False)]
    update(at(92), correct=Quarter(2025, 1), download_mbps=5)
    assert listed("threshold", "met") == [(4, True), (20, False)]


def test_results_that_are_sent_again_under_a_later_tier_are_judged_as_in_the_verdict(world):
    world.spoilt, world.now = True, at(-30)
    create()
    world.now = at(88)
    update(at(88), download_mbps=100, schedule={"week_of": "2025-05-05"})
    store([result("download", at(0, 5))])
    assert listed("threshold", "met") == [(20, True)]
    assert verdict().answer()["download"]["passed"] == 1

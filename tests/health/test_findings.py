"""The problems that statuses find and store: silent locations, a bad outlook, and a filing that is due."""

from datetime import datetime, timedelta

import pytest

from fcc_models.api.filings import CertifyRequest
from fcc_models.quarter import Quarter
from fcc_workers.services import filings
from tests.support import weeks
from tests.support.chat import Chat
from tests.support.views import alert, beat, review, wrong
from tests.support.world import WEEK, at

SAMPLE = [f"{number:02}" for number in range(1, 21)]


@pytest.fixture
def chat(configure):
    with Chat() as chat:
        configure(alert_url=chat.url)
        yield chat


def one_home_is_enough(world):
    world.sql("""UPDATE obligations SET sample_sizes = '{"": 1}'""")


def reviewed(world):
    review()
    return wrong(world)


def alerts_of(kind, world, chat):
    review()
    beat(world)
    alert(world)
    return [body for _, body in chat.posts if body["kind"] == kind]


def store(world, results, **changes):
    [(latest,)] = world.sql("SELECT id FROM activations ORDER BY ordinal DESC LIMIT 1")
    weeks.store(results, "kansas", activation_id=latest, **changes)


def pings(world, minutes, locations, **changes):
    """Store pings of the first evening, by the minutes since its opening."""
    started = [at(11) + timedelta(minutes=minute, seconds=5) for minute in minutes]
    store(world, [weeks.result("latency", each, id, **changes) for each in started for id in locations])


def test_silent_locations_are_named_with_their_cause_until_they_are_back(world, chat, configure):
    configure(alert_coverage_percent=80)
    world.running(schedule=WEEK, locations=weeks.sample(*SAMPLE))
    pings(world, range(20), SAMPLE[3:])
    pings(world, range(20), ["01", "02"], status="failed", cause="offline")
    world.now = at(11, "18:10")
    assert reviewed(world) == {}
    world.now = at(11, "18:20")
    found = reviewed(world)
    assert list(found) == ["silent_locations", "bad_outlook"]
    assert found["silent_locations"].endswith("18:00:00 CST: 01, 02 (offline); 03 (no report).")
    assert found["bad_outlook"] == (
        "kansas is at risk in 2027Q1. These locations fall short: 01, 02 (offline); 03 (no report)."
        " `fcc verdict` has the figures."
    )
    [told] = alerts_of("silent_locations", world, chat)
    assert (told["campaign"], told["locations"]) == ("kansas", ["01", "02", "03"])

    pings(world, range(20, 22), SAMPLE[1:])
    world.now = at(11, "18:22")
    assert reviewed(world)["silent_locations"].endswith("CST: 01 (offline).")
    assert alerts_of("silent_locations", world, chat) == [told]
    pings(world, [22], SAMPLE)
    world.now = at(11, "18:23")
    assert "silent_locations" not in reviewed(world)


def test_no_acs_is_blamed_for_a_location_without_a_device(world):
    world.running(schedule=WEEK, locations=[{"location_id": "01", "subscriber_id": "S1"}])
    world.now = at(11, "18:20")
    assert reviewed(world)["silent_locations"].endswith("CST: 01 (no device).")


def test_no_router_is_blamed_for_the_slots_before_the_acs_started(world):
    world.now = at(11)
    world.create(schedule=WEEK, locations=weeks.sample("01"))
    world.ask("activate")
    world.now = at(11, "18:30")
    assert "silent_locations" not in reviewed(world)
    world.deliver()
    world.report("started")
    world.now = at(11, "18:31")
    assert "silent_locations" not in reviewed(world)
    world.now = at(11, "18:35")
    assert reviewed(world)["silent_locations"].endswith("CST: 01 (no report).")


def test_the_outlook_is_alerted_when_it_turns_and_ends_when_it_recovers(world, chat):
    world.running(schedule=WEEK, locations=weeks.sample("01"))
    one_home_is_enough(world)
    pings(world, range(2, 20), ["01"])
    for world.now in (at(11, "18:20"), at(11, "18:22")):
        assert len(alerts_of("bad_outlook", world, chat)) == 1
    pings(world, range(20, 50), ["01"])
    world.now = at(11, "18:50")
    assert reviewed(world) == {}
    pings(world, range(50, 360), ["01"], latency_ms=500)
    world.now = at(11, "23:59")
    assert [each["text"][:20] for each in alerts_of("bad_outlook", world, chat)] == [
        "kansas is at risk in",
        "kansas is failing in",
    ]
    assert "01 (failed latency tests)" in wrong(world)["bad_outlook"]
    world.ask("stop")
    assert "bad_outlook" in reviewed(world)


def test_a_sample_that_is_too_small_is_told_of_on_its_first_evening(world):
    world.running(schedule=WEEK, locations=weeks.sample("01"))
    pings(world, range(20), ["01"])
    world.now = at(11, "18:20")
    assert "1 of the 5 locations" in reviewed(world)["bad_outlook"]


def test_slots_from_before_a_campaign_existed_raise_nothing(world):
    world.now = at(11, "21:40")
    world.create(schedule=WEEK, locations=weeks.sample("01"))
    world.ask("activate")
    world.deliver()
    world.report("started")
    one_home_is_enough(world)
    pings(world, range(221, 250), ["01"])
    for world.now in (at(11, "21:45"), at(11, "21:58"), at(11, "22:10")):
        assert reviewed(world) == {}
    assert weeks.verdict("kansas").outlook == "at_risk"
    world.now = at(11, "22:30")
    assert list(reviewed(world)) == ["low_coverage", "silent_locations", "bad_outlook"]


def test_evenings_from_before_a_campaign_existed_raise_nothing(world):
    world.now = at(14, "12:00")
    world.create(schedule=WEEK, locations=weeks.sample("01"))
    world.ask("activate")
    one_home_is_enough(world)
    assert weeks.verdict("kansas", now=world.now).outlook in ("at_risk", "failing")
    assert reviewed(world) == {}


def test_a_run_that_measures_nothing_is_a_problem_after_five_minutes(world):
    world.running(schedule=WEEK, locations=weeks.sample("01"))
    started = world.now
    world.now = started + timedelta(minutes=4)
    assert wrong(world) == {}
    world.now = started + timedelta(minutes=6)
    assert "6 of 6 latency slots are lost" in wrong(world)["low_coverage"]
    pings(world, [5], ["01"])
    assert wrong(world) == {}


def test_low_coverage_ends_when_tests_succeed_again(world):
    world.running(schedule=WEEK, locations=weeks.sample("01"))
    pings(world, range(30, 45), ["01"])
    world.now = at(11, "18:30")
    assert "low_coverage" in wrong(world)
    world.now = at(11, "18:41")
    assert wrong(world) == {}


def measured_and_stopped(world, changes=None, **stored):
    world.running(schedule=WEEK, locations=weeks.sample("01"), **changes or {})
    store(world, [weeks.result("latency", at(11, "18:01"))], **stored)
    world.ask("stop")
    world.deliver()
    world.report("stopped")


def april(day, time="00:00"):
    return datetime.fromisoformat(f"2027-04-{day:02}T{time}-05:00")


def test_a_quarter_that_is_not_certified_is_alerted_seven_days_and_one_day_ahead(world, chat):
    measured_and_stopped(world)
    for world.now, told in (
        (april(7, "23:40"), 0),
        (april(8), 1),
        (april(13), 1),
        (april(14), 2),
        (april(15), 2),
    ):
        assert len(alerts_of("filing_due", world, chat)) == told
    assert wrong(world)["filing_due"].startswith("2027Q1 of kansas, 25/3 fcc is not certified.")
    world.now = april(16)
    assert wrong(world).keys() == reviewed(world).keys() == {"filing_overdue"}


def test_a_bead_campaign_is_not_given_usacs_deadline(world):
    measured_and_stopped(world, {"profile": "bead", "download_mbps": 100, "upload_mbps": 20})
    world.now = april(10)
    assert "The last day is your state's to set" in reviewed(world)["filing_due"]


def test_certifying_ends_the_problem_at_once(world):
    measured_and_stopped(world)
    world.now = april(10)
    assert reviewed(world).keys() == {"filing_due"}
    assert world.call(filings.certified, CertifyRequest(campaigns=["kansas"], quarter="2027Q1"))["ok"]
    assert wrong(world) == {}
    world.wait(3600)
    assert reviewed(world) == {}


@pytest.mark.parametrize("results", ["simulated", "rehearsal", "practice"])
def test_results_that_are_not_for_filing_have_no_deadline(world, results):
    sparse = {"cadence": {"latency_every_seconds": 120}} if results == "rehearsal" else None
    measured_and_stopped(world, sparse, simulated=results == "simulated")
    world.sql(f"UPDATE campaigns SET practice = {results == 'practice'}")
    world.now = april(10)
    assert reviewed(world) == {}


def test_an_archive_has_no_deadline(world, tmp_path):
    weeks.write_pmm(tmp_path, latency=["01,S01,speed.example.net,2027-01-11 18:00:05:000-06:00,20,1,1,1,"])
    world.now = april(10)
    weeks.archive(tmp_path)
    assert weeks.verdict("past").quarter == Quarter(2027, 1)
    assert reviewed(world) == {}

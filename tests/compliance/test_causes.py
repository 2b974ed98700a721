"""Every lost slot has its cause."""

from collections import Counter

from fcc_workers.reporting.grid import grid
from tests.support import weeks
from tests.support.world import WEEK, at, result


def lost_pings(world):
    """Count the lost latency slots by day of the month and cause."""
    lost = weeks.verdict("kansas", now=world.now).answer()["lost_slots"]
    return +Counter({(int(each["evening"][-2:]), each["cause"]): each["latency"] for each in lost})


def test_a_slot_without_a_result_is_lost_to_what_the_campaign_was_doing(world):
    world.create(schedule=WEEK)
    world.now = at(12, "18:20")
    world.ask("activate")
    world.deliver()
    world.now = at(12, "18:30")
    world.report("started")
    world.now = at(12, "19:00:20")
    world.ask("pause")
    world.now = at(13, "20:00")
    world.ask("stop")
    world.now = at(14, "12:00")
    world.ask("activate")
    world.now = at(15, "12:00")
    world.tick("schedule")
    assert lost_pings(world) == {
        (11, "not activated"): 360,
        (12, "started late"): 30,
        (12, "no report"): 30,
        (12, "paused"): 300,
        (13, "paused"): 120,
        (13, "stopped"): 240,
        (14, "window missed"): 360,
    }


def test_a_failed_activation_gives_the_acss_own_words(world):
    activation = world.running(schedule=WEEK)
    world.now = at(11, "18:10")
    world.ingest({"type": "failed", "activation_id": activation, "detail": "licence expired", "retry": False})
    world.now = at(11, "19:00")
    assert lost_pings(world) == {(11, "no report"): 10, (11, "licence expired"): 50}


def test_a_failed_result_gives_its_own_cause_unless_its_slot_was_filled_after_all(world):
    activation = world.running(schedule=WEEK, locations=weeks.sample("01"))
    world.now = at(11, "18:05")
    said = [
        {"cause": "offline", "detail": "no session since 17:02"},
        {"cause": "offline"},
        {"detail": " Error: 9002"},
        {},
        {"cause": "timed out"},
    ]
    failed = [
        result(activation, at(11, f"18:0{n}").isoformat(), location_id="01", status="failed", **words)
        for n, words in enumerate(said)
    ]
    world.ingest(*failed, result(activation, at(11, "18:04:30").isoformat(), location_id="01"))
    assert lost_pings(world) == {
        (11, "offline"): 2,
        (11, "Error: 9002"): 1,
        (11, "failed, with no cause given"): 1,
    }
    ((_, squares),) = grid(weeks.verdict("kansas", now=world.now)).rows
    assert squares[0].detail.startswith("latency: 4 lost; cause: offline, ")


def test_a_result_from_over_five_minutes_ahead_is_a_dead_letter(world):
    activation = world.running()
    starts = "2027-01-11T18:05:00-06:00", "2027-01-11T18:05:00.001-06:00", "2028-01-11T18:00:00-06:00"
    answer = world.ingest(*(result(activation, start) for start in starts))
    assert (answer["accepted"], answer["dead_lettered"]) == (1, 2)
    assert answer["rejected"][0] == {
        "index": 1,
        "reason": "started_at: is in the future, so a clock is wrong",
    }

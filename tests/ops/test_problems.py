import pytest

from fcc_workers.engine import commands
from tests.engine.world import WEEK, at, result
from tests.ops.views import wrong

TONIGHT = "kansas is not measuring in its window of Mon 2027-01-11 18:00:00 CST"


def pings(world, minutes, **changes):
    started = (f"2027-01-11T18:{minute:02}:05-06:00" for minute in minutes)
    world.ingest(*(result(world.activation()["id"], each, **changes) for each in started))


def test_nothing_is_wrong_before_during_and_after_a_good_evening(world):
    world.create(schedule=WEEK)
    world.ask("activate")
    assert wrong(world) == {}
    world.now = at(11, "18:00:30")  # The tick has yet to come round.
    assert wrong(world) == {}
    world.tick("schedule")
    world.deliver()
    pings(world, range(30))
    world.now = at(11, "18:30")
    assert wrong(world) == {}
    world.now = at(11, "23:59:58")  # The ACS's clock is a little ahead.
    world.report("completed")
    assert wrong(world) == {}


def test_a_campaign_that_was_never_activated_is_a_problem_only_in_its_windows(world):
    world.create(schedule=WEEK)
    world.now = at(11, "18:01")
    assert wrong(world) == {"idle_window": f"{TONIGHT}: it was never activated."}
    assert wrong(world, "kansas") == wrong(world)
    assert wrong(world, "another") == {}
    world.now = at(12, "00:00")
    assert wrong(world) == {}


@pytest.mark.parametrize(
    ("happens", "why"),
    [
        (lambda world: world.ask("pause"), "it is paused"),
        (lambda world: world.report("stopped"), "the ACS stopped it"),
        (lambda world: world.report("completed"), "it waits until Tue 2027-01-12 18:00:00 CST"),
    ],
)
def test_an_idle_window_says_why_after_a_minute_and_is_not_also_low_coverage(world, happens, why):
    world.running(schedule=WEEK)
    world.now = at(11, "19:00")
    happens(world)
    world.deliver()
    world.wait(59)
    assert wrong(world) == {}
    world.wait(1)
    assert wrong(world) == {"idle_window": f"{TONIGHT}: {why}."}


def test_a_campaign_that_somebody_stopped_owes_nothing_even_after_an_update(world):
    world.running(schedule=WEEK)
    world.ask("stop")
    world.deliver()
    world.update(schedule=WEEK, download_mbps=100)
    world.now = at(11, "19:00")
    assert wrong(world) == {}


def test_a_stop_that_an_update_made_is_nobodys_stop(world):
    world.create(schedule=WEEK)
    world.ask("activate")
    world.update(schedule={"week_of": "2026-01-12"})
    world.update(schedule=WEEK)
    world.now = at(11, "19:00")
    assert wrong(world) == {"idle_window": f"{TONIGHT}: it was not activated after its schedule changed."}


def test_a_window_that_no_tick_starts_is_idle_and_then_missed_for_a_day(world):
    world.create(schedule={"cron": "0 18 11 1 *"})
    world.ask("activate")
    world.now = at(11, "18:01")
    assert "no tick has started it" in wrong(world)["idle_window"]
    world.now = at(14)
    world.tick("schedule")
    assert wrong(world).keys() == {"window_missed"}
    assert "kansas missed its window of Mon 2027-01-11 18:00:00 CST" in wrong(world)["window_missed"]
    world.now = at(15)
    assert wrong(world) == {}


def test_a_failed_activation_is_one_problem_with_the_words_of_the_acs(world):
    world.ingest({"type": "failed", "activation_id": world.running(schedule=WEEK), "detail": "no\nlicence"})
    world.now = at(11, "19:00")
    assert wrong(world) == {
        "activation_failed": "kansas failed in its activation of Mon 2027-01-11 18:00:00 CST:"
        " the ACS reported an error (no licence)."
    }


def test_an_activation_that_the_watchdog_ends_has_failed_at_once(world):
    world.running()
    world.now = at(12, "00:05")
    world.tick("watchdog")
    assert wrong(world)["activation_failed"].endswith("the ACS never reported its end.")


def test_coverage_is_judged_after_a_quarter_of_an_hour_and_crosstalk_is_excused(world, configure):
    world.running(schedule=WEEK)
    world.now = at(11, "18:14")
    assert wrong(world) == {}
    pings(world, range(20))
    pings(world, range(20, 27), status="crosstalk")
    pings(world, range(27, 31), status="failed")
    world.now = at(11, "18:29:59")  # 27 of 30 is 90%.
    assert wrong(world) == {}
    world.now = at(11, "18:31")
    assert wrong(world) == {
        "low_coverage": "kansas has low coverage in its open window: 4 of 31 latency slots are lost."
    }
    configure(alert_coverage_percent=80)
    assert wrong(world) == {}


def test_a_command_that_waits_a_minute_shows_the_last_error_and_comes_first(world):
    world.create()
    world.ask("activate")
    world.ingest("nonsense")
    [command] = world.lease()
    [(lease,)] = world.sql("SELECT lease FROM commands")
    world.do(commands.blame, command, ConnectionError("refused"))
    world.do(commands.back_off, lease, [command], ConnectionError("refused"))
    assert list(wrong(world)) == ["failures", "dead_letters"]
    world.wait(180)
    assert list(wrong(world)) == ["command_waiting", "failures", "dead_letters"]
    assert wrong(world)["command_waiting"] == (
        "The ACS has not accepted the ACTIVATE of kansas for 3 minutes."
        " The last try gave: ConnectionError: refused"
    )
    assert list(wrong(world, "kansas")) == ["command_waiting", "failures"]
    assert wrong(world, "another") == {}

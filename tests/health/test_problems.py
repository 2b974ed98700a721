from datetime import timedelta

import pytest

from fcc_models.api.base import Named, Paged
from fcc_workers import db
from fcc_workers.engine import commands
from fcc_workers.services import definitions, health
from tests.support.views import beat, wrong
from tests.support.world import WEEK, at, result

TONIGHT = "kansas is not measuring in its window of Mon 2027-01-11 18:00:00 CST"


def pings(world, minutes, **changes):
    started = (f"2027-01-11T18:{minute:02}:05-06:00" for minute in minutes)
    now, world.now = world.now, at(11, "19:00")  # No result is accepted ahead of its time.
    world.ingest(*(result(world.activation()["id"], each, **changes) for each in started))
    world.now = now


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


def test_a_campaign_that_was_never_activated_is_a_problem_from_three_days_ahead_until_it_is_retired(
    world,
):
    world.now = at(8, "12:00")
    world.create(schedule=WEEK)
    world.now = at(8, "17:59")
    assert wrong(world) == {}
    world.now = at(8, "18:00")
    assert wrong(world) == {
        "upcoming_window": "kansas will not measure in its window of Mon 2027-01-11 18:00:00 CST:"
        " it was never activated."
    }
    world.now = at(11, "18:01")
    assert wrong(world) == {"idle_window": f"{TONIGHT}: it was never activated."}
    assert wrong(world, "kansas") == wrong(world)
    assert wrong(world, "another") == {}
    world.now = at(12, "00:00")
    assert wrong(world).keys() == {"upcoming_window"}
    assert world.call(definitions.retire, Named(campaign="kansas"))["ok"]
    assert wrong(world) == {}


def test_a_start_that_passes_over_the_next_window_is_a_warning_until_it_is_put_right(world):
    world.create(schedule=WEEK)
    assert wrong(world) == {}  # There is a minute for `activate` to follow.
    world.ask("activate", at=at(12).isoformat())
    world.wait(60)
    assert wrong(world)["upcoming_window"].endswith("it waits until Tue 2027-01-12 18:00:00 CST.")
    world.ask("activate")
    world.wait(60)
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
        " it failed at the ACS (no licence)."
    }


def test_a_series_of_failures_is_one_problem_that_ends_when_measuring_resumes(world):
    world.running(schedule=WEEK)
    for detail in ("first", "second"):
        world.ingest({"type": "failed", "activation_id": world.activation()["id"], "detail": detail})
        world.now = world.scheduled_at()
        world.tick("reactivation")
        world.deliver()
    assert wrong(world)["activation_failed"].endswith("(second). That makes 2 failures in this window.")
    world.report("started")
    assert wrong(world) == {}
    world.ask("pause")
    world.deliver()
    world.wait(60)
    assert wrong(world).keys() == {"idle_window"}


def test_a_failure_that_is_not_rejoined_is_not_also_an_idle_window_and_a_stop_ends_it(world):
    world.ingest({"type": "failed", "activation_id": world.running(schedule=WEEK), "retry": False})
    world.now = at(11, "19:00")
    assert wrong(world).keys() == {"activation_failed"}
    world.ask("stop")
    assert wrong(world) == {}


def test_a_rejoin_that_is_missed_is_no_missed_window(world):
    world.running(schedule=WEEK)
    world.now = at(11, "23:59:40")
    world.report("failed")
    world.now = at(12, "00:00")
    world.tick("reactivation")
    assert "MISSED" in world.states()
    assert wrong(world).keys() == {"activation_failed"}


def test_a_week_that_a_jump_of_the_clock_passed_over_is_a_problem_until_it_is_activated(world):
    world.now = at(1)
    world.create(schedule=WEEK)
    world.ask("activate")
    world.now = at(31)
    world.tick("schedule")
    for world.now in (at(1, "18:01"), at(10)):
        assert wrong(world).keys() == {"clock_jumped"}
    assert world.ask("activate")["state"] == "SCHEDULED"
    assert wrong(world) == {}


def test_a_row_that_another_session_holds_is_a_problem_once_its_reports_have_waited_a_minute(world):
    activation = world.running()
    with db.transaction() as other:
        other.exec_driver_sql("SELECT FROM campaigns FOR UPDATE")
        world.ingest({"type": "completed", "activation_id": activation})
        assert wrong(world) == {}
        world.wait(61)
        assert wrong(world)["campaign_locked"].startswith("Another database session holds the row of kansas")
    world.tick("deferred")
    assert wrong(world) == {}


def test_a_row_that_stays_held_is_a_problem_although_no_report_waits(world, monkeypatch):
    world.running()
    monkeypatch.setattr("fcc_workers.health.backlog.PATIENCE", timedelta(0))
    with db.transaction() as other:
        pid = other.exec_driver_sql("SELECT pg_backend_pid() FROM campaigns FOR UPDATE").scalar()
        assert f"(pid {pid}) holds the row of kansas" in wrong(world)["campaign_locked"]
    assert wrong(world) == {}


def test_a_tick_that_last_committed_under_a_clock_that_was_ahead_is_not_taken_for_healthy(world, broker):
    beat(world)
    world.wait(30 * 86400)
    beat(world, "outbox")
    world.wait(-30 * 86400)
    [problem] = world.call(health.list_problems, Paged())["items"]
    assert problem["text"].startswith("The outbox tick")


def test_an_activation_that_the_watchdog_ends_has_failed_at_once(world):
    world.running()
    world.now = at(12, "00:05")
    world.tick("watchdog")
    assert wrong(world)["activation_failed"].endswith("the ACS never reported its end.")


def test_coverage_is_judged_after_a_quarter_of_an_hour_and_crosstalk_is_excused(world, configure):
    world.running(schedule=WEEK)
    pings(world, [0])
    world.now = at(11, "18:14")
    assert wrong(world) == {}
    pings(world, range(1, 20))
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

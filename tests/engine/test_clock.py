"""The database's clock is 30 days ahead for a moment."""

from datetime import timedelta

from fcc_workers.engine import failures
from fcc_workers.engine.passes.clock import reset_future_timers
from tests.support.world import WEEK

JUMP = timedelta(days=30)


def test_requests_are_in_order_again_at_once(world):
    world.running()
    world.now += JUMP
    assert world.ask("activate")["error"] == "denied"
    world.now -= JUMP
    assert world.ask("stop", requested_at=world.now, task_id="a")["ok"]
    earlier = world.now - timedelta(seconds=1)
    assert world.ask("activate", requested_at=earlier, task_id="b")["error"] == "stale"


def test_commands_back_offs_and_timeouts_do_not_wait_a_month(world):
    world.create("accepted", "waiting", "failing")
    world.now += JUMP
    world.ask("activate", "accepted")
    world.deliver()
    world.ask("activate", "waiting")
    world.do(failures.store, world.now, [2], "transition", ValueError())
    assert world.do(reset_future_timers, world.now) == 0
    world.now -= JUMP
    assert world.do(reset_future_timers, world.now) == 3
    assert [command.campaign for command in world.lease()] == ["waiting"]
    world.wait(300)
    world.tick("watchdog")
    assert world.states("accepted") == ["FAILED", "STOPPING START_TIMEOUT"]


def test_a_week_that_was_recorded_as_missed_runs_once_it_is_activated_again(world):
    world.create(schedule=WEEK)
    world.ask("activate")
    world.now += JUMP
    world.tick("schedule")
    world.now -= JUMP
    assert world.states() == ["FAILED", "MISSED"]
    assert world.ask("activate")["scheduled_at"] == "2027-01-12T00:00:00+00:00"

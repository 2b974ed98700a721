from tests.support.world import WEEK, at


def watch(world, until=None, seconds=0):
    world.now = until or world.now
    world.wait(seconds)
    world.tick("watchdog")
    return world.states()


def test_the_start_timeout_counts_from_when_the_acs_accepted(world):
    world.create()
    world.ask("activate")
    assert watch(world, seconds=3600) == ["RUNNING", "DISPATCHING"]
    world.deliver()
    assert watch(world, seconds=299) == ["RUNNING", "DISPATCHING"]
    assert watch(world, seconds=1) == ["FAILED", "STOPPING START_TIMEOUT"]
    assert world.deliver() == [("STOP", 2)]


def test_an_overrun_is_stopped_and_the_next_evening_planned(world):
    world.running(schedule=WEEK)
    assert watch(world, at(12, "00:04:59")) == ["RUNNING", "RUNNING"]
    assert watch(world, at(12, "00:05")) == ["SCHEDULED_FOR_REACTIVATION", "STOPPING OVERRUN", "PLANNED"]


def test_nothing_reads_stopped_that_the_acs_has_yet_to_hear_of(world):
    world.running()
    world.ask("stop")
    assert watch(world, seconds=3600) == ["NOT_ACTIVE", "STOPPING USER_STOP"]
    world.deliver()
    assert watch(world, seconds=299) == ["NOT_ACTIVE", "STOPPING USER_STOP"]
    assert watch(world, seconds=1) == ["NOT_ACTIVE", "STOPPED USER_STOP"]


def test_accepting_the_activate_does_not_start_the_stop_grace(world):
    world.create()
    world.ask("activate")
    world.ask("stop")
    assert world.deliver() == [("ACTIVATE", 1)]
    assert watch(world, seconds=3600) == ["NOT_ACTIVE", "STOPPING USER_STOP"]


def test_an_acs_that_accepts_and_then_falls_silent_is_given_up_on_at_the_latest_deadlines(world):
    world.create()
    world.now = at(11)
    world.ask("activate")
    world.now = at(11, "23:59:59")
    world.deliver()
    assert watch(world, at(12, "00:04:58")) == ["RUNNING", "DISPATCHING"]
    assert watch(world, at(12, "00:05")) == ["FAILED", "STOPPING START_TIMEOUT"]
    assert watch(world, at(12, "00:09:59")) == ["FAILED", "STOPPING START_TIMEOUT"]
    assert watch(world, at(12, "00:10")) == ["FAILED", "STOPPED START_TIMEOUT"]

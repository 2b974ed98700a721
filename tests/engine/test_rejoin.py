import pytest

from fcc_workers.engine import commands
from fcc_workers.engine.commands import CommandRefused
from tests.support.world import WEEK, at


def refuse(world, **options):
    [command] = world.lease()
    world.do(commands.settle, [command], {command.id: CommandRefused("no room", **options)})


def report_failure(world, **keys):
    world.deliver()
    return world.ingest({"type": "failed", "activation_id": world.activation()["id"], **keys})


def time_out(world):
    world.deliver()
    world.wait(300)
    world.tick("watchdog")
    assert world.deliver() == [("STOP", 2)]


def start(world, now=None, **changes):
    world.create(**{"schedule": WEEK, **changes})
    world.now = now or at(11)
    world.ask("activate")


@pytest.mark.parametrize("fail", [refuse, report_failure, time_out])
def test_an_early_failure_costs_ten_seconds_and_not_the_evening(world, fail):
    start(world, at(17))  # The last evening, after which there is no window to go on to.
    fail(world)
    world.wait(9)
    world.tick("reactivation")
    assert world.deliver() == []
    world.wait(1)
    world.tick("reactivation")
    assert [kind for kind, _ in world.deliver()] == ["ACTIVATE"]
    assert world.span() == (world.now, at(18, "00:00"))


def test_the_wait_doubles_to_five_minutes_and_by_default_lasts_the_evening(world):
    start(world)
    waits = []
    while world.now < at(12):
        refuse(world)
        waits.append((world.scheduled_at() - world.now).total_seconds())
        world.now = world.scheduled_at()
        world.tick("reactivation")
    assert waits[:-1] == [10, 20, 40, 80, 160, *[300] * 70]
    assert world.sql("SELECT rejoin FROM activations ORDER BY ordinal") == [(n,) for n in [*range(76), 0]]


@pytest.mark.parametrize("most", [0, 2])
def test_rejoins_end_at_the_setting(world, configure, most):
    configure(max_rejoins=most)
    start(world)
    for _ in range(most):
        refuse(world)
        world.now = world.scheduled_at()
        world.tick("reactivation")
    assert world.now < at(11, "18:01")
    refuse(world)
    assert world.scheduled_at() == at(12)


@pytest.mark.parametrize("retry", [False, True, None, 0, "false"])
def test_only_false_opts_out(world, retry):
    start(world)
    assert report_failure(world, retry=retry)["accepted"] == 1
    assert world.scheduled_at() == (at(12) if retry is False else at(11, "18:00:10"))


def test_a_run_without_a_schedule_is_not_rejoined(world):
    start(world, schedule=None)
    refuse(world)
    assert world.states() == ["FAILED", "FAILED ACS_ERROR"]


def test_a_run_by_hand_that_fails_before_a_window_leaves_all_of_it(world):
    world.create(schedule=WEEK)
    world.now = at(11, "15:00")
    world.ask("activate", now=True)
    refuse(world)
    assert world.span() == (at(11), at(12, "00:00"))


def test_a_stop_during_the_wait_ends_the_series(world):
    start(world)
    refuse(world)
    world.ask("stop")
    assert world.states() == ["NOT_ACTIVE", "FAILED ACS_ERROR", "STOPPED USER_STOP"]
    assert world.sql("SELECT stopped_by FROM history WHERE stopped_by IS NOT NULL") == [("request",)]

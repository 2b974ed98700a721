from tests.support.world import WEEK, at


def test_a_stop_after_a_pause_only_clears_the_instant(world):
    world.running()
    assert world.ask("pause")["command_published"] is True
    assert world.ask("stop")["command_published"] is False
    assert world.states() == ["NOT_ACTIVE", "STOPPING USER_PAUSE"]
    assert world.commands() == [("ACTIVATE", 1, "accepted"), ("STOP", 2, None)]


def test_a_pause_keeps_the_instant_and_a_stop_then_clears_it(world):
    world.between_windows()
    world.ask("pause")
    assert world.scheduled_at() == at(12)
    world.ask("stop")
    assert world.scheduled_at() is None


def test_a_draining_activation_never_speaks_to_its_campaign(world):
    world.running()
    world.ask("pause")
    world.ask("activate")
    assert world.report("failed", index=0)["accepted"] == 1
    assert world.states() == ["RUNNING", "STOPPED USER_PAUSE", "DISPATCHING"]


def test_activating_between_windows_supersedes_the_planned_activation(world):
    world.between_windows()
    world.ask("activate", now=True)
    assert world.states() == ["RUNNING", "COMPLETED", "STOPPED SUPERSEDED", "DISPATCHING"]
    world.now = at(12)
    assert world.tick("reactivation").counts == {"commands": 0}


def test_scheduling_between_windows_supersedes_it_too(world):
    world.between_windows()
    world.ask("activate", at=at(14))
    assert world.states() == ["SCHEDULED", "COMPLETED", "STOPPED SUPERSEDED"]


def test_a_planned_activation_is_cancelled_without_a_command(world):
    world.between_windows()
    assert world.ask("stop")["command_published"] is False
    assert world.states() == ["NOT_ACTIVE", "COMPLETED", "STOPPED USER_STOP"]
    assert world.activation()["command_seq"] == 0
    assert world.commands() == [("ACTIVATE", 1, "accepted")]


def test_a_stop_closes_a_stray_activation_whatever_the_effects_say(world):
    world.running(schedule=WEEK)
    world.sql("UPDATE campaigns SET state = 'PAUSED'")
    assert world.ask("stop")["command_published"] is True
    assert world.states() == ["NOT_ACTIVE", "STOPPING USER_STOP"]

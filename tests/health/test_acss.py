"""A problem names the ACS that is at fault."""

from fcc_workers.health import backlog
from tests.support.views import wrong
from tests.support.world import WEEK, at, result

SIMULATED = {"kind": "simulated"}


def test_an_acs_that_is_removed_is_a_problem_while_a_campaign_needs_it(world, name_acss, configure):
    name_acss(north=SIMULATED, south=SIMULATED)
    world.create(acs="north", schedule=WEEK), world.create("idle", acs="south")
    world.ask("activate")
    assert wrong(world) == {}
    name_acss()
    assert wrong(world)["acs_down"].startswith("kansas needs the ACS north, which neither FCC_ACS nor")
    assert wrong(world, "idle") == {}
    world.update(schedule=WEEK)
    assert wrong(world)["acs_down"].startswith("kansas needs the ACS default")
    configure(acs="simulated")
    assert wrong(world) == {}


def test_a_running_activation_needs_its_acs_whatever_was_updated(world, name_acss):
    name_acss(south=SIMULATED)
    world.running(acs="north")
    world.update(acs="south")
    assert "the ACS north" in wrong(world)["acs_down"]


def test_a_mistake_in_the_file_is_a_problem(world, name_acss):
    name_acss().write_text('[north]\nkind = "genieacs"')
    assert wrong(world)["acs_down"].startswith("FCC_ACS_FILE: north.url: missing.")


def test_an_acs_that_does_not_answer_is_a_problem_until_it_measures_again(world, name_acss):
    name_acss(north=SIMULATED)
    id, down = world.running(acs="north"), {"status": "failed", "detail": "ACS unreachable: no answer"}
    world.now = at(11, "18:03")
    world.ingest(result(id, "2027-01-11T18:00:05-06:00", cause="ACS unreachable", **down))
    assert "acs_down" not in wrong(world)
    world.ingest(result(id, "2027-01-11T18:01:05-06:00", cause="ACS unreachable", **down))
    assert wrong(world)["acs_down"].startswith("The ACS north does not answer, so kansas is losing slots.")
    world.ingest(result(id, "2027-01-11T18:02:05-06:00"))
    assert "acs_down" not in wrong(world)


def test_each_acs_that_takes_no_commands_is_named(world, name_acss):
    name_acss(north=SIMULATED, south=SIMULATED)
    for name, acs in (("a", "north"), ("b", "north"), ("c", "south")):
        world.create(name, acs=acs), world.ask("activate", name)
    world.wait(180)
    found = world.do(lambda tx: list(backlog.of_campaigns(tx, world.now, None)))
    assert [problem.text.partition(".")[0] for problem in found] == [
        "The ACS north has not accepted the ACTIVATE of a for 3 minutes, the oldest of 2 late commands",
        "The ACS south has not accepted the ACTIVATE of c for 3 minutes",
    ]

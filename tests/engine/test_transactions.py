"""Real transactions, side by side."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from fcc_models.api.campaigns import Request
from fcc_workers import db
from fcc_workers.engine import commands, ingest, requests
from fcc_workers.engine.transitions import Transitions
from tests.support.actor import TESTER
from tests.support.wait import wait_for
from tests.support.world import WEEK, at, result

WAITING = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


def make_due(world, *names):
    world.create(*names, schedule=WEEK)
    with db.transaction() as tx:
        for name in names:
            requests.activate(tx, requests.Activate(campaign=name), TESTER)
    world.now = at(11)


def test_transitions_refuse_to_run_without_the_callers_transaction(world):
    with db.engine().connect() as connection, pytest.raises(RuntimeError, match="open transaction"):
        Transitions(connection, world.now, "test")


def test_two_ticks_never_claim_one_row(world):
    make_due(world, "a", "b", "c")
    for name, count in [("schedule", "dispatching"), ("outbox", "leased")]:
        with db.transaction() as tx:
            assert world.run(tx, name, limit=2).counts[count] == 2
            assert world.tick(name).counts[count] == 1
    assert world.commands() == [("ACTIVATE", 1, None)] * 3


def test_a_stop_behind_a_due_tick_waits_and_stops_what_it_started(world):
    make_due(world, "kansas")
    with ThreadPoolExecutor() as pool, db.transaction() as tx:
        world.run(tx, "schedule")
        stop = pool.submit(world.ask, "stop")
        wait_for(lambda: world.sql(WAITING))
    assert stop.result()["command_published"] is True
    assert world.states() == ["NOT_ACTIVE", "STOPPING USER_STOP"]


def test_a_due_tick_behind_a_stop_skips_the_campaign(world):
    make_due(world, "kansas")
    with db.transaction() as tx:
        requests.stop(tx, Request(campaign="kansas"), TESTER)
        world.tick("schedule")
    world.tick("schedule")
    assert (world.states(), world.commands()) == (["NOT_ACTIVE"], [])


def test_a_result_on_its_way_in_hides_no_campaign_from_a_tick(world):
    id = world.running()
    world.now = at(13)
    with db.transaction() as tx:
        ingest.ingest(tx, [result(id)], "test")
        assert world.tick("watchdog").counts["stopping"] == 1


def test_a_request_sent_twice_at_once_takes_effect_once(world):
    world.running()
    with ThreadPoolExecutor() as pool, db.transaction() as tx:
        first = requests.pause(tx, Request(campaign="kansas", request_id="a"), TESTER)
        second = pool.submit(world.ask, "pause", request_id="a")
        wait_for(lambda: world.sql(WAITING))
    assert second.result() == first.as_json()


def statements_of_each_step(world, statements, count):
    names = [f"{count}-{n}" for n in range(count)]
    world.now = at(11, "12:00")
    make_due(world, *names)
    steps = {}

    def step(name, work, *arguments):
        before, outcome = len(statements), work(*arguments)
        steps[name] = len(statements) - before
        return outcome

    assert step("schedule", world.tick, "schedule").counts["commands"] == count
    sent = step("outbox", world.lease)
    step("bridge", world.do, commands.settle, sent, {})
    assert (
        step("ingest", world.ingest, *(result(command.activation_id) for command in sent))["accepted"]
        == count
    )
    world.now = at(12)
    assert step("watchdog", world.tick, "watchdog").counts["commands"] == count
    assert step("reactivation", world.tick, "reactivation").counts["commands"] == count
    world.sql("TRUNCATE campaigns CASCADE")
    return steps


def test_a_tick_takes_as_many_statements_for_500_rows_as_for_5(world, statements):
    assert statements_of_each_step(world, statements, 5) == statements_of_each_step(world, statements, 500)

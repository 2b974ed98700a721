import time
from contextlib import ExitStack

from fcc_workers import db
from fcc_workers.health import liveness
from fcc_workers.local.ports import LOOPBACK, free_port
from tests.support import weeks
from tests.support.views import BACKGROUND_TASKS, TICKS, beat, scrape
from tests.support.wait import wait_for
from tests.support.world import WEEK, at, result


def test_a_tick_is_overdue_a_minute_after_its_interval(world, broker, configure):
    configure(acs="webhook")
    beat(world, *TICKS, *BACKGROUND_TASKS)
    world.wait(61)
    assert liveness.reasons() == []
    beat(world, "schedule", "reactivation", "outbox", "probe", "imports", "preflights")
    world.wait(1)
    assert liveness.reasons() == [
        "The watchdog tick has not committed for 62 seconds: look at beat and the worker for fcc.reports."
    ]


def test_ticks_that_never_ran_have_a_minute_from_our_start(world, broker, configure, monkeypatch):
    configure(acs="simulated")
    monkeypatch.setattr(liveness, "_WATCHING_SINCE", time.monotonic())
    assert liveness.reasons() == []
    monkeypatch.setattr(liveness, "_WATCHING_SINCE", time.monotonic() - 71)
    *of_ticks, of_background = liveness.reasons()
    assert [reason.split()[1] for reason in of_ticks] == list(TICKS)
    assert of_background == (
        "No task on fcc.background has run for 71 seconds, so no alert is sent and no import starts:"
        " look at beat, and see that a worker serves that queue."
    )


def test_a_new_process_sees_a_tick_that_has_never_run_since_the_first_campaign(
    world, broker, configure, monkeypatch
):
    configure(acs="webhook")
    world.create()
    world.wait(71)
    beat(world, *set(TICKS) - {"acs"}, *BACKGROUND_TASKS)
    monkeypatch.setattr(liveness, "_WATCHING_SINCE", time.monotonic())
    assert liveness.reasons() == [
        "The acs tick has not committed for 71 seconds: look at beat and the worker for fcc.acs."
    ]


def test_having_no_free_connection_is_a_reason(database, broker, monkeypatch):
    # Undone before the pool is replaced, as the next test's pool would copy these.
    with monkeypatch.context() as patch, ExitStack() as busy:
        patch.setattr(db.engine().pool, "_timeout", 0.01)
        patch.setattr(db.engine().pool, "_max_overflow", 0)
        for _ in range(db.engine().pool.size()):
            busy.enter_context(db.transaction())
        assert liveness.reasons() == [
            "PostgreSQL (FCC_DATABASE_URL) is slow: all our connections to it are busy."
        ]


def test_servers_that_are_down_are_named_without_their_addresses(configure):
    closed = f"{LOOPBACK}:{free_port()}"
    configure(database_url=f"postgresql://fcc:secret@{closed}/fcc", broker_url=f"redis://:secret@{closed}")
    assert liveness.reasons() == [
        "Redis (FCC_BROKER_URL) is unreachable.",
        "PostgreSQL (FCC_DATABASE_URL) is unreachable.",
    ]


def test_a_database_without_tables_is_unhealthy(create_database, broker, configure):
    configure(database_url=create_database())
    assert liveness.reasons() == ["PostgreSQL (FCC_DATABASE_URL) cannot be read: `fcc check` says why."]


def test_metrics_tell_of_tonight_and_leave_archives_out(world, broker, configure, tmp_path):
    configure(acs="webhook")
    weeks.write_pmm(tmp_path, latency=["01,S01,speed.example.net,2025-01-13 18:00:05:000-06:00,20,1,1,1,"])
    weeks.archive(tmp_path)
    activation = world.running(schedule=WEEK)
    world.create("waiting")
    world.ask("activate", "waiting")
    beat(world)
    world.now = at(11, "18:05")
    world.ingest(result(activation), result(activation, "2027-01-11T18:03:00-06:00", status="crosstalk"), 7)
    found = scrape(world)
    assert {key: value for key, value in found.items() if value and not key[0].startswith("fcc_tick")} == {
        ("fcc_oldest_command_age_seconds",): 300,
        ("fcc_campaigns", "RUNNING"): 2,
        ("fcc_activations", "RUNNING"): 1,
        ("fcc_activations", "DISPATCHING"): 1,
        ("fcc_dead_letters",): 1,
        ("fcc_slots_due", "latency"): 10,
        ("fcc_slots_ok", "latency"): 1,
        ("fcc_slots_crosstalk", "latency"): 1,
        ("fcc_problems", "tick_overdue"): len(TICKS) + 1,  # All background tasks count as one.
        ("fcc_problems", "command_waiting"): 1,
        ("fcc_problems", "dead_letters"): 1,
    }
    assert (found["fcc_tick_age_seconds", "outbox"], found["fcc_tick_interval_seconds", "outbox"]) == (300, 1)
    assert found["fcc_failures",] == found["fcc_campaigns", "PAUSED"] == found["fcc_slots_ok", "upload"] == 0
    assert ("fcc_campaigns", "ARCHIVED") not in found


def test_a_queue_whose_messages_are_not_taken_is_named(celery_setup, spawn, database, monkeypatch):
    for queue in ("fcc.control", "fcc.acs"):
        celery_setup.app.control.cancel_consumer(queue, reply=True, limit=1, timeout=60)
    monkeypatch.setattr(liveness, "_WATCHING_SINCE", time.monotonic() - 71)
    spawn("beat")

    def named_queues():
        return [reason.split()[-1] for reason in liveness.reasons()]

    wait_for(lambda: named_queues() == ["fcc.control.", "fcc.acs."])
    for queue in ("fcc.control", "fcc.acs"):
        celery_setup.app.control.add_consumer(queue, reply=True, limit=1, timeout=60)
    wait_for(lambda: named_queues() == [])

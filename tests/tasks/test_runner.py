"""What only a real worker shows: the runner's sends and logs, and the tasks' own answers."""

from datetime import UTC, datetime, timedelta

import pytest
import redis

from tests.support.campaigns import definition, make_due, schedule, sql
from tests.support.wait import wait_for

FAIL_AT_COMMIT = """
    CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'spoilt commit'; END $$;
    CREATE CONSTRAINT TRIGGER spoil AFTER INSERT ON commands INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION spoil()
"""


@pytest.fixture
def more_settings():
    return {"batch_size": 2, "tick_seconds": 60, "start_timeout_seconds": 100, "command_lease_seconds": 600}


def test_a_failed_batch_leaves_nothing_applied_and_nothing_logged_as_done(spawn, celery_client, database):
    worker, _ = spawn("ticks", "control")
    schedule(celery_client, "a", "b")
    sql(database, FAIL_AT_COMMIT)
    make_due(database)
    celery_client.app.send_task("fcc.tick.schedule", queue="fcc.ticks")
    wait_for(lambda: len(sql(database, "SELECT 1 FROM failures")) == 2)
    assert sql(database, "SELECT DISTINCT state FROM campaigns") == [("SCHEDULED",)]
    assert (
        sql(database, "SELECT 1 FROM activations UNION SELECT 1 FROM history WHERE cause LIKE '%tick'") == []
    )
    assert "spoilt commit" in worker.output()
    assert "schedule tick:" not in worker.output()


def test_one_tick_works_off_a_backlog_and_little_of_it_waits_in_redis(
    spawn, celery_client, database, broker, acs
):
    spawn("ticks", "control")
    schedule(celery_client, *(names := [f"c{n}" for n in range(15)]))
    make_due(database)
    celery_client.app.send_task("fcc.tick.schedule", queue="fcc.ticks")
    wait_for(lambda: len(sql(database, "SELECT 1 FROM commands")) == 15)
    with redis.Redis.from_url(broker) as queues:
        wait_for(lambda: queues.llen("fcc.acs") >= 3 and not queues.llen("fcc.ticks"))
        assert queues.llen("fcc.acs") <= 4  # Two ticks may have looked at once.
    spawn("acs")
    assert [acs.wait_for(name, seq=1)["type"] for name in names] == ["ACTIVATE"] * 15


def test_no_wake_up_is_lost_among_many(spawn, celery_client, acs):
    spawn("ticks", "control", "acs")  # No beat, whose next tick would make up for one.
    names = [f"c{n}" for n in range(20)]
    celery_client.ok("create", definitions=[definition(name) for name in names])
    for name in names:
        celery_client.ok("activate", campaign=name)
        celery_client.ok("stop", campaign=name)
    assert [acs.wait_for(name, seq=2)["type"] for name in names] == ["STOP"] * 20


def test_the_watchdog_judges_as_of_when_it_was_sent(spawn, celery_client, database):
    spawn("reports", "control")
    celery_client.ok("create", definitions=[definition("kansas")])
    celery_client.ok("activate", campaign="kansas")
    sql(database, "UPDATE activations SET accepted_at = now() - interval '110 s'")
    for seconds_ago, state in [(200, "RUNNING"), (0, "FAILED")]:
        expires = datetime.now(UTC) + timedelta(seconds=300 - seconds_ago)
        celery_client.app.send_task("fcc.tick.watchdog", queue="fcc.reports", expires=expires)
        celery_client.ok("report", reports=[])
        assert celery_client.ok("status", campaign="kansas")["state"] == state


def test_wrong_arguments_are_answered(spawn, celery_client):
    spawn("control")
    for arguments, message in [
        ({"kwargs": {"campaign": "kansas", "task": 1}}, "task: unknown key"),
        ({"args": ["kansas"]}, "args: give every argument by name, in kwargs"),
    ]:
        answer = celery_client.app.send_task("fcc.stop", queue="fcc.control", **arguments).get(60)
        assert answer.items() >= {"ok": False, "error": "invalid", "message": message}.items()

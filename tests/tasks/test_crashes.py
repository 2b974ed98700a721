import shutil

import psycopg
import pytest
import redis

from tests.support.campaigns import definition, make_due, schedule, sql
from tests.support.wait import wait_for

WAITING = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'commands'::regclass"
# Holds a request at its command while lock 1 is held, past any timeout. It then finds lock 2 held or free.
GATE = """
    CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $$ BEGIN
        PERFORM pg_advisory_xact_lock(1);
        IF NOT pg_try_advisory_xact_lock(2) THEN RAISE lock_not_available; END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER gate BEFORE INSERT ON commands EXECUTE FUNCTION gate()
"""


def test_a_worker_killed_in_mid_tick_leaves_nothing_half_done(celery_setup, celery_client, acs, database):
    schedule(celery_client, "kansas")
    make_due(database)
    with psycopg.connect(database) as holder:
        holder.execute("LOCK commands IN SHARE MODE")  # the tick has claimed, and gets as far as its outbox
        celery_client.app.send_task("fcc.tick.schedule", queue="fcc.ticks")
        wait_for(lambda: sql(database, WAITING) == [(1,)])
        celery_setup.worker.kill()
    wait_for(lambda: sql(database, "SELECT state FROM campaigns FOR UPDATE SKIP LOCKED"))
    assert sql(database, "SELECT state FROM campaigns") == [("SCHEDULED",)]
    assert sql(database, "SELECT count(*) FROM activations") == [(0,)]

    celery_setup.worker.restart()
    celery_client.app.send_task("fcc.tick.schedule", queue="fcc.ticks")
    assert acs.wait_for("kansas", seq=1)["type"] == "ACTIVATE"
    assert sql(database, "SELECT count(*) FROM activations") == [(1,)]


def test_a_command_survives_redis_restarting_empty(celery_setup, spawn, celery_client, acs, valkey, database):
    celery_client.ok("create", definitions=[definition("kansas")])
    celery_setup.app.control.cancel_consumer("fcc.acs", reply=True, limit=1, timeout=60)
    celery_client.ok("activate", campaign="kansas")
    wait_for(lambda: redis.Redis.from_url(valkey.url).llen("fcc.acs"))
    spawn("beat")

    celery_setup.broker.kill()
    shutil.rmtree(valkey.data / "appendonlydir")
    celery_setup.broker.restart()
    assert acs.commands == []

    spawn("acs")  # beat and the first worker, which publishes again, were not restarted
    assert acs.wait_for("kansas", seq=1)["type"] == "ACTIVATE"


@pytest.mark.slow
def test_a_request_waits_out_a_postgres_crash(celery_setup, beat, celery_client, acs, postgres):
    celery_client.ok("create", definitions=[definition("kansas")])
    celery_client.ok("activate", campaign="kansas")
    acs.wait_for("kansas", seq=1)

    postgres.process.kill()
    wait_for(lambda: "OperationalError" in celery_setup.worker.logs())
    stop = celery_client.send("stop", campaign="kansas")
    celery_setup.worker.assert_log_exists("Waiting for PostgreSQL")
    postgres.start()

    assert stop.get(timeout=60)["command_published"] is True
    assert acs.wait_for("kansas", seq=2)["type"] == "STOP"


def activate_as_redis_dies(celery_setup, celery_client, database):
    celery_client.ok("create", definitions=[definition("kansas")])
    sql(database, GATE)
    with psycopg.connect(database) as holder:
        holder.execute("SELECT pg_advisory_xact_lock(1)")
        activate = celery_client.send("activate", campaign="kansas")
        wait_for(lambda: sql(database, "SELECT 1 FROM pg_locks WHERE NOT granted AND locktype = 'advisory'"))
        celery_setup.broker.kill()
    return activate


@pytest.mark.slow
def test_an_answer_waits_for_redis(celery_setup, celery_client, database):
    activate = activate_as_redis_dies(celery_setup, celery_client, database)
    wait_for(lambda: celery_setup.worker.logs().count("Failed operation _store_result") > 6)
    celery_setup.broker.restart()
    assert activate.get(timeout=60)["state"] == "RUNNING"


@pytest.mark.slow
def test_a_request_that_meets_a_lock_while_redis_is_down_is_kept(celery_setup, celery_client, database):
    with psycopg.connect(database) as holder:
        holder.execute("SELECT pg_advisory_xact_lock(2)")
        activate = activate_as_redis_dies(celery_setup, celery_client, database)
        celery_setup.worker.assert_log_exists("reject requeue=")
    celery_setup.broker.restart()
    assert activate.get(timeout=90)["state"] == "RUNNING"


def test_commands_wait_in_order_for_an_acs_that_is_down(celery_setup, beat, celery_client, acs, database):
    acs.stop()
    celery_client.ok("create", definitions=[definition("kansas")])
    celery_client.ok("activate", campaign="kansas")
    celery_client.ok("stop", campaign="kansas")
    wait_for(lambda: sql(database, "SELECT 1 FROM commands WHERE attempts > 0"))

    acs.start()
    acs.wait_for("kansas", seq=2)
    assert [command["type"] for command in acs.received("kansas")] == ["ACTIVATE", "STOP"]

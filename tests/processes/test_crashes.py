import shutil

import psycopg
import redis

from tests.harness.campaigns import definition, make_due, schedule, sql
from tests.harness.wait import wait_for

WAITING = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'commands'::regclass"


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
    spawn("beat")
    wait_for(lambda: redis.Redis.from_url(valkey.url).llen("fcc.acs"))

    celery_setup.broker.kill()
    shutil.rmtree(valkey.data / "appendonlydir")
    celery_setup.broker.restart()
    assert acs.commands == []

    spawn("acs")  # beat and the first worker, which publishes again, were not restarted
    assert acs.wait_for("kansas", seq=1)["type"] == "ACTIVATE"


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


def test_an_answer_waits_for_redis(celery_setup, celery_client, database):
    celery_client.ok("create", definitions=[definition("kansas")])
    with psycopg.connect(database) as holder:
        holder.execute("LOCK commands IN SHARE MODE")
        activate = celery_client.send("activate", campaign="kansas")
        wait_for(lambda: sql(database, WAITING) == [(1,)])
        celery_setup.broker.kill()
    wait_for(lambda: celery_setup.worker.logs().count("Failed operation _store_result") > 6)
    celery_setup.broker.restart()
    assert activate.get(timeout=60)["state"] == "RUNNING"


def test_commands_wait_in_order_for_an_acs_that_is_down(celery_setup, beat, celery_client, acs, database):
    acs.stop()
    celery_client.ok("create", definitions=[definition("kansas")])
    celery_client.ok("activate", campaign="kansas")
    celery_client.ok("stop", campaign="kansas")
    wait_for(lambda: sql(database, "SELECT 1 FROM commands WHERE attempts > 0"))

    acs.start()
    acs.wait_for("kansas", seq=2)
    assert [command["type"] for command in acs.received("kansas")] == ["ACTIVATE", "STOP"]

"""No process works on a database that a newer release has migrated."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy.exc import DBAPIError

from fcc_workers import db
from fcc_workers.health import liveness
from fcc_workers.leases import lease
from fcc_workers.local.children import WORKER, Child
from tests.support.campaigns import definition, sql
from tests.support.wait import wait_for

NEWER = "a newer release migrated this database"


def set_schema(url, version):
    sql(url, f"UPDATE alembic_version SET version_num = '{version}'")


@pytest.mark.parametrize("command", ["list", "retry", "check", "migrate", "serve", "backup new.dump"])
def test_commands_refuse_it(database, fcc_in_process, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    set_schema(database, "9999")
    refused = fcc_in_process(*command.split())
    assert (refused.returncode, NEWER in refused.stderr) == (1, True)
    assert (sql(database, "TABLE audit"), list(tmp_path.iterdir())) == ([], [])


def test_a_running_server_refuses_it(program, database):
    assert program.get("/metrics").status_code == 200
    set_schema(database, "9999")
    refused = program.get("/metrics")
    assert (refused.status_code, NEWER in refused.json()["message"]) == (503, True)
    assert NEWER in liveness.reasons()[-1]


@pytest.mark.slow
def test_a_running_worker_keeps_its_work_waiting_and_no_other_starts(spawn, celery_client, database):
    [worker] = spawn("control")
    set_schema(database, "9999")
    answer = celery_client.app.send_task(
        "fcc.create", kwargs={"definitions": [definition("kansas")]}, queue="fcc.control"
    )
    wait_for(lambda: NEWER in worker.output())
    [late] = spawn(Child(WORKER, NEWER))
    wait_for(lambda: not late.running)
    assert sql(database, "TABLE campaigns") == []
    set_schema(database, db.KNOWN_SCHEMAS[-1])
    assert answer.get(timeout=60)["ok"]


def test_no_transaction_spans_an_upgrade(create_database, configure):
    configure(database_url=(url := create_database()))
    with db.transaction(any_schema=True) as tx:
        db.upgrade(tx, "0012")
    with ThreadPoolExecutor() as threads, lease("an import", 60):
        with db.transaction():
            upgrade = threads.submit(db.migrate)
            wait_for(lambda: sql(url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
            with pytest.raises(DBAPIError, match="being upgraded") as refused, db.transaction():
                pass
            assert db.is_outage(refused.value)
        upgrade.result(timeout=60)
    assert sql(url, "TABLE alembic_version") == [(db.KNOWN_SCHEMAS[-1],)]

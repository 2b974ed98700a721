"""Backups, restores and our own transactions through PgBouncer in transaction mode."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest

from fcc_models.actor import Actor, Role
from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.backup.dump import back_up
from fcc_workers.local.ports import free_port
from fcc_workers.services import health, status
from tests.backup.test_backup import everything, restore
from tests.support.campaigns import sql
from tests.support.world import result

LEFT_ON_THE_SESSION = """
    SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
    UNION SELECT name FROM pg_prepared_statements
"""


@pytest.fixture
def pooled(postgres, launch, needs, tmp_path):
    """`pooled(url)` gives the URL of the same database behind PgBouncer, with a pool of two."""
    server, port = urlsplit(postgres.url), free_port()
    (tmp_path / "users").write_text(f'"fcc" "{server.password}"\n"plain" "{server.password}"\n')
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = scram-sha-256\nauth_file = {tmp_path / 'users'}\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )
    user = ["--user=nobody"] if os.geteuid() == 0 else []
    program = needs(shutil.which("pgbouncer"), "pgbouncer")
    launch(program, *user, tmp_path / "pgbouncer.ini", ready_line="process up")
    return lambda url: url.replace(f":{server.port}/", f":{port}/")


def left_in_the_pool(url):
    with psycopg.connect(url) as first, psycopg.connect(url) as second:
        return [name for each in (first, second) for (name,) in each.execute(LEFT_ON_THE_SESSION)]


def test_a_backup_and_a_restore_leave_nothing_for_other_clients(
    pooled, world, database, configure, create_database, tmp_path
):
    configure(database_url=pooled(database))
    world.ingest(result(world.running(), detail="Łódź\t\\."), {"type": "unknown"})
    assert left_in_the_pool(pooled(database)) == []
    with ThreadPoolExecutor() as threads:
        backup = threads.submit(back_up, tmp_path / "fcc.dump")
        while not backup.done():
            assert sql(pooled(database), LEFT_ON_THE_SESSION) == []
    assert (backup.result(), left_in_the_pool(pooled(database))) == (1, [])

    configure(database_url=pooled(new := create_database()))
    restore(tmp_path / "fcc.dump")
    assert left_in_the_pool(pooled(new)) == []
    before, after = everything(database), everything(new)
    assert {name for name in before if before[name] != after[name]} == {"campaigns", "audit"}


def test_a_backup_that_fails_behind_a_pooler_says_why(pooled, world, database, configure, tmp_path):
    configure(database_url=pooled(database))
    with ThreadPoolExecutor() as threads, psycopg.connect(database) as holder:
        holder.execute("LOCK results")
        backup = threads.submit(back_up, tmp_path / "fcc.dump")
        while not backup.done():
            sql(database, "SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted")
    with pytest.raises(Refusal, match=r"nothing was backed up: .*canceling statement"):
        backup.result()
    assert list(tmp_path.glob("*fcc.dump*")) == []


def test_a_limited_viewer_works_under_a_plain_role_and_leaves_no_view_in_the_pool(
    pooled, world, create_database, configure, tmp_path
):
    url = create_database()
    sql(url, f"CREATE ROLE plain LOGIN PASSWORD '{urlsplit(url).password}'")
    sql(url, "CREATE SCHEMA ours AUTHORIZATION plain; ALTER ROLE plain SET search_path = ours")
    configure(database_url=(url := pooled(url).replace("//fcc:", "//plain:")))
    db.migrate()
    world.create("ours", study_area="999001")
    world.create("theirs", study_area="999002")
    client = Actor("ana", Role.VIEWER, "http", study_areas=("999001",))
    for _ in range(3):  # Each of the pool's connections has its turn.
        listed = status.list_campaigns(client, status.list_campaigns.request_type())
        assert [each.campaign for each in listed.items] == ["ours"]
        assert health.list_problems(client, health.list_problems.request_type()).next is None
        assert sql(url, "SELECT count(*) FROM campaigns") == [(2,)]
    assert sql(url, "SELECT relname FROM pg_class WHERE relpersistence = 't'") == []
    assert (left_in_the_pool(url), back_up(tmp_path / "fcc.dump")) == ([], 2)


def test_our_transactions_do_not_depend_on_what_another_client_left(pooled, world, database, configure):
    configure(database_url=pooled(database))
    with psycopg.connect(pooled(database)) as first, psycopg.connect(pooled(database)) as second:
        for each in (first, second):
            each.execute("SET search_path = ''; SET synchronous_commit = off")
    assert world.sql("SHOW synchronous_commit") == [("on",)]
    world.running()
    assert world.states() == ["RUNNING", "RUNNING"]

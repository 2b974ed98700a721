"""Connections that fall silent or move to another server, and databases that are not set up as ours are."""

import os
import signal
import subprocess
from contextlib import suppress
from datetime import timedelta

import psutil
import psycopg
import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError, ResourceClosedError, StatementError

from fcc_workers import connections, db
from fcc_workers.local import servers
from fcc_workers.settings import SettingError
from tests.support.campaigns import sql
from tests.support.cluster import cluster
from tests.support.postgres_proxy import Proxy
from tests.support.world import WEEK, at


@pytest.fixture
def proxy(database, configure):
    proxy = Proxy(database)
    configure(database_url=proxy.url)
    yield proxy
    proxy.close()


@pytest.fixture
def short_deadlines(monkeypatch):
    monkeypatch.setattr(connections.DeadlineConnection, "reply_seconds", 2)
    monkeypatch.setattr(connections, "CONNECT_SECONDS", 2)
    monkeypatch.setattr(db, "REPLY_SECONDS", 2)


def select(statement, transaction=db.transaction):
    with transaction() as tx:
        return tx.exec_driver_sql(statement).scalar_one()


def test_work_moves_from_a_silent_connection_to_a_new_one(proxy, short_deadlines, caplog):
    backends = [select("SELECT pg_backend_pid()")]
    assert proxy.silence() == 1  # While it is idle.

    def work(tx):
        backends.append(tx.exec_driver_sql("SELECT pg_backend_pid()").scalar_one())
        if len(backends) == 2:
            proxy.silence()  # And in mid-transaction.

    db.retry_on_outage(work)
    assert len(set(backends)) == 3
    assert "(FCC_DATABASE_URL): no reply within 2 s" in caplog.text


def test_a_long_transaction_outlasts_the_deadline(database, short_deadlines):
    assert select("SELECT 1 FROM pg_sleep(2.2)", db.long_transaction) == 1


@pytest.mark.slow
def test_a_frozen_server_is_named_by_the_web(program, postgres):
    backend = select("SELECT pg_backend_pid()")
    for pid in (backend, postgres.process.pid):
        os.kill(pid, signal.SIGSTOP)
    try:
        response = program.get("/metrics")
    finally:
        for pid in (backend, postgres.process.pid):
            os.kill(pid, signal.SIGCONT)
    assert response.status_code == 503
    assert response.json()["message"].startswith("PostgreSQL at 127.0.0.1:")


@pytest.mark.slow
def test_work_follows_the_primary_and_a_synchronous_standby_has_every_commit(tmp_path, configure):
    with cluster(tmp_path) as pair:
        first, second = (server.url.split("@")[1].split("/")[0] for server in (pair.standby, pair.primary))
        configure(database_url=pair.primary.url.replace(second, f"{first},{second}"))
        db.migrate()
        with db.transaction() as tx:
            tx.exec_driver_sql("CREATE TABLE kept AS SELECT inet_server_port() AS port")
        pair.fail_over()
        ports = select("SELECT port || ',' || inet_server_port() FROM kept")
    assert ports == f"{second.split(':')[1]},{first.split(':')[1]}"


@pytest.mark.parametrize(
    ("error", "is_outage"),
    [
        ("disk_full", True),
        ("io_error", True),
        ("data_corrupted", False),  # It would meet the same row again.
        ("internal_error", False),
        ("insufficient_privilege", False),
    ],
)
def test_failing_storage_is_an_outage(database, error, is_outage):
    with pytest.raises(DBAPIError) as raised:
        select(f"DO $$ BEGIN RAISE {error}; END $$")
    assert db.is_outage(raised.value) == is_outage


@pytest.mark.slow
def test_work_waits_for_a_server_that_may_not_grow_a_file(tmp_path, configure, caplog):
    attempts = []

    def work(tx):
        attempts.append(backend := tx.exec_driver_sql("SELECT pg_backend_pid()").scalar_one())
        limit = "0:unlimited" if len(attempts) == 1 else "unlimited"
        owner = psutil.Process(backend)
        command = ["prlimit", f"--pid={backend}", f"--fsize={limit}"]
        subprocess.run(command, user=owner.uids().real, group=owner.gids().real, check=True)
        return tx.exec_driver_sql("INSERT INTO written VALUES (1)").rowcount

    with servers.postgres(tmp_path) as server:
        configure(database_url=server.url)
        db.migrate()
        sql(server.url, "CREATE TABLE written (n int)")
        assert db.retry_on_outage(work) == 1
    assert "could not extend file" in caplog.text


def test_a_connection_to_a_server_that_takes_no_more_writes_is_dropped(database):
    select("SELECT set_config('default_transaction_read_only', 'on', false)")
    with pytest.raises(DBAPIError, match="read-only"):
        select("INSERT INTO ticks VALUES ('a', now()) RETURNING name")
    assert select("INSERT INTO ticks VALUES ('a', now()) RETURNING name") == "a"


@pytest.mark.parametrize(
    ("url", "address", "more"),
    [
        ("u:p,w@one/fcc", "one:5432", {"password": "p,w"}),
        ("u:p%40@one:1,two/fcc?sslmode=require", "one:1, two:5432", {"password": "p@", "sslmode": "require"}),
        ("[::1]:1,[::1]/fcc", "::1:1, ::1:5432", {"target_session_attrs": "read-write"}),
        ("/fcc?host=one:1&host=two:2", "one:1, two:2", {"target_session_attrs": "read-write"}),
        ("one,two?target_session_attrs=any", "one:5432, two:5432", {"target_session_attrs": "any"}),
    ],
)
def test_urls_with_one_host_or_several(configure, url, address, more):
    configure(database_url=f"postgresql://{url}")
    assert connections.address() == address
    assert more.items() <= connections.options().items()


def test_the_servers_own_styles_do_not_matter(world, database, monkeypatch):
    for setting in [
        "DateStyle = 'German, DMY'",
        "IntervalStyle = sql_standard",
        "TimeZone = 'Asia/Kolkata'",
        "client_encoding = LATIN1",
        "extra_float_digits = -10",
        "default_transaction_isolation = serializable",
    ]:
        sql(database, f"ALTER DATABASE {database.rpartition('/')[2]} SET {setting}")
    world.running(schedule=WEEK)
    assert world.span() == (at(11), at(12, "00:00"))
    assert world.sql("SELECT ends_at - starts_at, 1.0::float8 / 3, '€' FROM activations") == [
        (timedelta(hours=6), 1 / 3, "€")
    ]
    assert select("SHOW transaction_isolation") == "read committed"


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_utf8_is_refused(postgres, configure, encoding):
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {encoding} ENCODING {encoding} TEMPLATE template0")
    configure(database_url=f"{postgres.url.rpartition('/')[0]}/{encoding.lower()}")
    with pytest.raises(SettingError, match=f"encoding is {encoding}: create it as UTF8"):
        db.migrate()


def test_another_applications_migrations_are_left_alone(create_database, configure):
    configure(database_url=(url := create_database()))
    sql(url, "CREATE TABLE alembic_version AS SELECT '0002' AS version_num; CREATE SCHEMA ours")
    with pytest.raises(SettingError, match="schema public holds another application's alembic_version"):
        db.migrate()
    configure(database_url=f"{url}?options=-csearch_path%3Dours,public")
    db.migrate(), db.migrate()
    assert sql(url, "SELECT version_num, (SELECT count(*) FROM ours.campaigns) FROM alembic_version") == [
        ("0002", 0)
    ]


@pytest.mark.parametrize(("chosen", "seconds"), [("DEFAULT", "10"), ("300", "300")])
def test_the_server_is_told_to_look_for_clients_that_vanished(create_database, configure, chosen, seconds):
    configure(database_url=(url := create_database()))
    sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET tcp_keepalives_idle = {chosen}")
    db.migrate()
    db.engine().dispose()
    assert select("SHOW tcp_keepalives_idle") == seconds


def test_a_second_login_that_takes_the_owners_role_can_migrate(create_database, configure):
    name = (url := create_database()).rpartition("/")[2]
    sql(url, f"CREATE ROLE {name}; ALTER DATABASE {name} OWNER TO {name}")
    sql(url, f"CREATE ROLE {name}2 LOGIN PASSWORD 'new' IN ROLE {name}; ALTER ROLE {name}2 SET ROLE {name}")
    configure(database_url=f"postgresql://{name}2:new@{url.partition('@')[2]}")
    db.migrate()
    db.engine().dispose()
    assert select("SHOW tcp_keepalives_idle") == "10"
    assert select("SELECT tableowner FROM pg_tables WHERE tablename = 'results'") == name


def test_the_commit_of_an_aborted_transaction_raises(database):
    with pytest.raises(RuntimeError, match="aborted"), db.transaction() as tx, suppress(DBAPIError):
        tx.exec_driver_sql("SELECT 1 / 0")


def test_a_stream_left_open_does_nothing_to_the_next_user_of_its_connection(database):
    with db.transaction() as tx:
        backend = tx.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        rows = db.stream(tx, "SELECT generate_series(1, :last)", {"last": 5}, batch=2)
        assert [next(rows) for _ in range(3)] == [(1,), (2,), (3,)]

    with db.transaction() as tx:
        assert tx.exec_driver_sql("SELECT pg_backend_pid()").scalar() == backend
        tx.exec_driver_sql("CREATE TABLE written AS SELECT 1")
        with pytest.raises(ResourceClosedError):
            list(rows)

    with db.transaction() as tx:
        assert tx.exec_driver_sql("TABLE written").all() == [(1,)]


def test_a_cursor_that_could_outlive_its_transaction_is_refused(database):
    with pytest.raises(StatementError, match=r"use db\.stream"), db.transaction() as tx:
        tx.execute(text("SELECT 1"), execution_options={"yield_per": 1})

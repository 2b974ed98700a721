"""Fixtures for throw-away PostgreSQL and Redis servers, and for the settings that point at them."""

import math
import os
import uuid

import psycopg
import pytest
import redis
from sqlalchemy import event

from fcc_workers import db
from fcc_workers.health import liveness
from fcc_workers.local import servers
from fcc_workers.settings import settings


@pytest.fixture(scope="session", autouse=True)
def _data_dir(tmp_path_factory):
    """Keeps the settings of a real `fcc up` on this machine out of reach."""
    os.environ["FCC_DATA_DIR"] = str(tmp_path_factory.mktemp("data"))
    settings.cache_clear()


@pytest.fixture(autouse=True)
def _fresh_settings():
    """A server's thread may have cached the last test's settings again, after that test cleared them."""
    settings.cache_clear()


@pytest.fixture(autouse=True)
def _just_started(monkeypatch):
    """Ticks that never ran become a problem after a process's first minute, which no test should meet."""
    monkeypatch.setattr(liveness, "_WATCHING_SINCE", math.inf)


@pytest.fixture
def configure(monkeypatch):
    """`configure(batch_size=5)` sets FCC_BATCH_SIZE for this test and its subprocesses; None unsets."""

    def configure(**values):
        for name, value in values.items():
            if value is None:
                monkeypatch.delenv(f"FCC_{name.upper()}", raising=False)
            else:
                monkeypatch.setenv(f"FCC_{name.upper()}", str(value))
        settings.cache_clear()

    yield configure
    settings.cache_clear()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    server = servers.postgres(tmp_path_factory.mktemp("postgres"))
    # The first two guard only against a crash of the machine. A killed server still loses nothing.
    # The last leaves room beside the idle connections to earlier tests' databases.
    options = "fsync = off\nfull_page_writes = off\nmax_connections = 300\n"
    (server.data / "postgresql.auto.conf").write_text(options)
    with server:
        yield server


@pytest.fixture(scope="session")
def valkey(tmp_path_factory):
    with servers.valkey(tmp_path_factory.mktemp("valkey")) as server:
        yield server


@pytest.fixture(scope="session")
def create_database(postgres):
    """`create_database()` gives the URL of a new database with no tables."""

    def create_database(template="template0", name=None):
        name = name or f"test_{uuid.uuid4().hex}"
        with psycopg.connect(postgres.url, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
        return f"{postgres.url.rpartition('/')[0]}/{name}"

    return create_database


@pytest.fixture(scope="session")
def _template(create_database):
    url = create_database()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FCC_DATABASE_URL", url)
        settings.cache_clear()
        db.migrate()
        db.engine().dispose()
    settings.cache_clear()
    return url.rpartition("/")[2]


@pytest.fixture
def database(postgres, create_database, _template, configure):
    """The URL of an empty, migrated database, which FCC_DATABASE_URL names.

    It replaces the last test's under the same name, so that SQLAlchemy keeps the statements it has compiled.
    """
    url = create_database(_template, name="test")
    configure(database_url=url)
    engine = db.engine()
    yield url
    engine.dispose()
    if not postgres.process.running:  # the test killed it
        postgres.start()


@pytest.fixture
def statements(database):
    """A list that gains each statement which this process sends to the database."""
    sent, engine = [], db.engine()

    def record(connection, cursor, statement, *_):
        sent.append(statement)

    event.listen(engine, "before_cursor_execute", record)
    yield sent
    event.remove(engine, "before_cursor_execute", record)


@pytest.fixture
def broker(valkey, configure):
    """The URL of an empty Redis, which FCC_BROKER_URL names."""
    with redis.Redis.from_url(valkey.url) as client:
        client.flushall()
    configure(broker_url=valkey.url)
    yield valkey.url
    if not valkey.process.running:  # the test killed it
        valkey.start()

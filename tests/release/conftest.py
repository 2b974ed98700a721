"""Here every test's database is the one that a release wrote, with its clock stopped at the backup."""

import subprocess

import httpx
import pytest

from fcc_workers.local.ports import LOOPBACK, free_port
from fcc_workers.programs import bin_dir
from tests.release.fronts import Release, fcc, sql, state_sample_sizes, stop_clock


@pytest.fixture(params=[Release("a24826f"), Release("bc4ca2d")], ids=lambda release: release.commit)
def release(request):
    return request.param


@pytest.fixture
def empty_database(postgres, create_database, configure):
    url = create_database()
    configure(database_url=url)
    yield url
    sql(postgres.url, f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def unmigrated(release, empty_database):
    """The release's tables and rows as they were."""
    restore = [bin_dir() / "pg_restore", "--no-owner", "--schema=public", "--dbname", empty_database]
    subprocess.run([*restore, release.file("backup.dump")], check=True)
    stop_clock(empty_database)
    return empty_database


@pytest.fixture
def database(unmigrated):
    """As after an upgrade in place."""
    assert fcc("migrate")["ok"]
    state_sample_sizes(unmigrated)
    return unmigrated


@pytest.fixture
def more_settings():
    return {"acs": "simulated", "api_token": "a-token-for-the-tests", "http_port": free_port()}


@pytest.fixture
def http(spawn, more_settings):
    """A program's client of a real `fcc serve`."""
    spawn("serve")
    url = f"http://{LOOPBACK}:{more_settings['http_port']}"
    headers = {"Authorization": f"Bearer {more_settings['api_token']}"}
    with httpx.Client(base_url=url, headers=headers, timeout=60) as client:
        yield client

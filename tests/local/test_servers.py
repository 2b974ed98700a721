import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest
import redis

from fcc_workers.local import servers
from tests.support.wait import wait_for


def test_postgres_keeps_its_address_and_commits_through_a_kill(tmp_path):
    with servers.postgres(tmp_path) as first:
        with psycopg.connect(first.url) as connection:
            connection.execute("CREATE TABLE kept AS SELECT 7 AS n")
        first.process.kill()
        assert not first.answers()
    with servers.postgres(tmp_path) as second, psycopg.connect(first.url) as connection:
        assert second.url == first.url
        assert connection.execute("SELECT n, current_setting('fsync') FROM kept").fetchone() == (7, "on")
    assert tmp_path.stat().st_mode & 0o077 == 0


def test_postgres_survives_a_logout_that_removes_its_shared_memory(tmp_path):
    with servers.postgres(tmp_path) as server:
        with psycopg.connect(server.url) as connection:  # A backend maps more segments than its parent.
            for mapped in psutil.Process(connection.info.backend_pid).memory_maps():
                if mapped.path.startswith("/dev/shm/"):
                    Path(mapped.path).unlink()
        _, segment = (server.data / "postmaster.pid").read_text().splitlines()[6].split()
        subprocess.run(["ipcrm", "--shmem-id", segment], check=True)
        with psycopg.connect(server.url) as connection:
            connection.execute("SET debug_parallel_query = on")  # Its workers share memory too.
            assert connection.execute("SELECT count(*) FROM generate_series(1, 7)").fetchone() == (7,)


def test_valkey_keeps_its_address_and_data_through_a_kill(tmp_path):
    with servers.valkey(tmp_path) as server:
        redis.Redis.from_url(server.url).set("kept", 7)
        server.process.kill()
        wait_for(lambda: not server.answers())
        server.start()
        assert redis.Redis.from_url(server.url).get("kept") == b"7"


def test_the_servers_refuse_a_wrong_password(postgres, valkey):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        postgres.ping(postgres.url.replace(urlsplit(postgres.url).password, "wrong"))
    with pytest.raises(redis.AuthenticationError):
        valkey.ping(valkey.url.replace(urlsplit(valkey.url).password, "wrong"))


@pytest.mark.parametrize("damaged", ["*.incr.aof", "*.base.*", "*.manifest"])
def test_valkey_sets_a_damaged_file_aside_and_starts_empty(tmp_path, capsys, damaged):
    with servers.valkey(tmp_path) as server:
        redis.Redis.from_url(server.url).set("lost", 7)
    [file] = (server.data / "appendonlydir").glob(damaged)
    file.write_bytes(b"\0" * 100)  # What a power cut can leave.

    with servers.valkey(tmp_path) as server:
        assert redis.Redis.from_url(server.url).dbsize() == 0
    [aside] = server.data.glob("damaged-*")
    assert (aside / file.name).read_bytes() == b"\0" * 100
    assert str(aside) in capsys.readouterr().err

"""Two real PostgreSQL servers: a primary, and a synchronous standby that can take over from it."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil
import psycopg

from fcc_workers.local import servers
from fcc_workers.local.ports import LOOPBACK, free_port


@dataclass
class Cluster:
    primary: servers.Server
    standby: servers.Server

    def fail_over(self):
        """Crash the primary and promote the standby. No commit succeeds until `rebuild_standby`."""
        # This returns once the standby has all that the primary has, also if that has just been restarted.
        _execute(self.primary, "SELECT pg_logical_emit_message(true, 'test', '')")
        crash(self.primary)
        _execute(self.standby, "SELECT pg_promote()")
        self.primary, self.standby = self.standby, self.primary

    def rebuild_standby(self):
        """Replace the standby's data with a copy of the primary's, and start it."""
        shutil.rmtree(self.standby.data)
        _copy(self.primary, self.standby.data)
        self.standby.start()


@contextmanager
def cluster(folder):
    with servers.postgres(folder) as primary:
        _execute(primary, "ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()")
        (other := folder / "standby").mkdir()
        url = primary.url.replace(f"{LOOPBACK}:{urlsplit(primary.url).port}", f"{LOOPBACK}:{free_port()}")
        (other / "postgres.url").write_text(url)
        _copy(primary, other / "postgres")
        with servers.postgres(other) as standby:
            yield Cluster(primary, standby)


def crash(server):
    """Kill a server and all of its backends at once."""
    postmaster = psutil.Process(server.process.pid)
    postmaster.suspend()  # Or it would start more backends, which have sessions of their own.
    for backend in postmaster.children():
        with suppress(psutil.NoSuchProcess):
            backend.kill()
    server.process.kill()


def _copy(primary, data):
    options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"]
    subprocess.run([primary.bin / "pg_basebackup", "-d", primary.url, "-D", data, *options], check=True)
    owner = primary.data.stat()
    for path in [data, *data.rglob("*")]:
        os.chown(path, owner.st_uid, owner.st_gid)


def _execute(server, *statements):
    with psycopg.connect(server.url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)

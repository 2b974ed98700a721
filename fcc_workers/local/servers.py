"""Embedded PostgreSQL and Valkey: on loopback, behind a password, with all their data in one folder."""

import os
import pwd
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import psycopg
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from fcc_workers.local.ports import LOOPBACK, free_port, require_free
from fcc_workers.local.process import Process, StartError
from fcc_workers.programs import POSTGRES_MAJOR, bin_dir

RETRY_SECONDS = 5
# Valkey marks warnings with #. It words each kind of damage differently, but always names the file's format.
_LOAD_ERROR = re.compile(r"(#|FATAL) .*(AOF|RDB|DB|append.only)")


@dataclass(frozen=True)
class Server:
    """One embedded server. Use it in a `with`, or call `start` and `process.stop`."""

    url: str
    data: Path
    bin: Path
    process: Process
    ping: Callable[[str], None]

    def start(self) -> None:
        """Start it, and wait until it answers.

        A failed start is retried, because a killed server holds its port and shared memory for a moment
        longer, and because Valkey's damaged files are found only by starting it.
        """
        deadline = time.monotonic() + RETRY_SECONDS
        while True:
            try:
                require_free(LOOPBACK, urlsplit(self.url).port or 0, f"the embedded {self.process.name}")
                self.process.start()
                return self.process.wait_until(self.answers)
            except StartError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def answers(self) -> bool:
        try:
            self.ping(self.url)
        except (psycopg.OperationalError, redis.RedisError):
            return False
        return True

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.process.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.stop()


def ping_postgres(url: str) -> None:
    psycopg.connect(url.replace("+psycopg://", "://", 1), connect_timeout=5).close()


def ping_redis(url: str) -> None:
    with redis.Redis.from_url(url, socket_timeout=5, retry=Retry(NoBackoff(), 0)) as client:
        client.ping()


def postgres(folder: Path) -> Server:
    """Return the PostgreSQL server kept in `folder`, not yet started. A new folder gets a new one."""
    url = _url(folder, "postgres", "postgresql://fcc:{password}@{address}/fcc")
    data = folder / "postgres"
    if not data.exists():
        _create_cluster(data, str(urlsplit(url).password))
    # Run the version that wrote the data, which our default version may be unable to read.
    programs = bin_dir((data / "PG_VERSION").read_text().strip())
    command = [str(programs / "postgres"), "-D", _data_path(data), "-h", LOOPBACK]
    command += ["-p", str(urlsplit(url).port), "-k", "", "-c", "log_checkpoints=off"]
    # In the data folder rather than /dev/shm, where systemd removes a user's files at their last logout.
    command += ["-c", "dynamic_shared_memory_type=mmap"]
    process = Process(
        "PostgreSQL",
        command,
        log=folder / "logs" / "postgres.log",
        popen_options=_as_owner_of(data),
        stop_signal=signal.SIGINT,  # SIGTERM would wait for every client to leave
        orphan_signal=signal.SIGQUIT,  # also ends its backends, which are outside its process group
    )
    return Server(url, data, programs, process, ping_postgres)


def valkey(folder: Path) -> Server:
    """Return the Valkey (Redis) server kept in `folder`, not yet started. A new folder gets a new one."""
    url = _url(folder, "valkey", "redis://:{password}@{address}/0")
    data, config, programs = folder / "valkey", folder / "valkey.conf", bin_dir()
    data.mkdir(mode=0o700, exist_ok=True)
    write_private(config, f"requirepass {urlsplit(url).password}\n")  # Any user can read a command line.
    command = [str(programs / "valkey-server"), str(config), "--dir", str(data), "--bind", LOOPBACK]
    command += ["--port", str(urlsplit(url).port), "--appendonly", "yes", "--save", ""]
    command += ["--maxmemory-policy", "noeviction"]
    log = folder / "logs" / "valkey.log"
    process = Process("Valkey", command, log, repair=partial(_set_aside_if_damaged, data / "appendonlydir"))
    return Server(url, data, programs, process, ping_redis)


def _set_aside_if_damaged(files: Path, last_output: str) -> None:
    """Move Valkey's files away if it could not load them. They hold only messages, which are sent again."""
    if "Ready to accept" not in last_output and _LOAD_ERROR.search(last_output) and files.exists():
        aside = files.rename(files.with_name(f"damaged-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"))
        print(f"Valkey could not load its files, and starts empty. They are in {aside}", file=sys.stderr)


def write_private(path: Path, text: str) -> None:
    """Replace a file atomically with one that only its owner can read."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)


def kept_url(folder: Path, kind: str) -> str | None:
    """Return the URL of the embedded server in `folder`, if there has been one."""
    path = folder / f"{kind}.url"
    return path.read_text().strip() if path.exists() else None


def _url(folder: Path, kind: str, template: str) -> str:
    """Return a server's URL. Its port and password are chosen once, because other services copy it."""
    url = kept_url(folder, kind)
    if url is None:
        url = template.format(password=secrets.token_hex(16), address=f"{LOOPBACK}:{free_port()}")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(folder / f"{kind}.url", f"{url}\n")
    return url


def _create_cluster(data: Path, password: str) -> None:
    """Create a cluster under a temporary name, so that an interrupted run leaves no half of one."""
    programs, draft = bin_dir(POSTGRES_MAJOR), data.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.chown(draft, nobody.pw_uid, nobody.pw_gid)

    def run(program: str, *arguments: str, sql: str = "") -> None:
        env = {**os.environ, "PGDATA": _data_path(draft)}
        options = {"env": env, "input": sql, "text": True, **_as_owner_of(draft)}
        done = subprocess.run([programs / program, *arguments], capture_output=True, **options)
        if done.returncode:
            raise StartError(f"cannot create a database in {data}: {' '.join(done.stderr.split())}")

    run(
        "initdb", "-U", "fcc", "-E", "UTF8", "--no-locale", "--auth-host=scram-sha-256", "--auth-local=reject"
    )
    setup = f"ALTER ROLE fcc PASSWORD '{password}'\nCREATE DATABASE fcc\n"
    run("postgres", "--single", "-c", "exit_on_error=on", "postgres", sql=setup)
    draft.rename(data)


def _as_owner_of(data: Path) -> dict[str, Any]:
    """Return Popen's options for running as the owner of the data, as PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {"cwd": data}
    return {"cwd": data, "user": data.stat().st_uid, "group": data.stat().st_gid, "extra_groups": []}


def _data_path(data: Path) -> str:
    """Return a path to the data that `nobody` can follow, even if only root may enter the folders above."""
    return "/proc/self/cwd" if os.geteuid() == 0 and sys.platform == "linux" else str(data)

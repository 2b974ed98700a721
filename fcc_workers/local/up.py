"""`fcc up`: everything on this machine, kept in one data folder."""

import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

import psycopg
import redis
from filelock import FileLock, Timeout

from fcc_workers import db
from fcc_workers.acs import registry
from fcc_workers.acs.named import BOX, configured
from fcc_workers.broker import flower
from fcc_workers.health import destinations
from fcc_workers.local import children, servers
from fcc_workers.local.forked import ForkedProcess, import_shared_modules
from fcc_workers.local.ports import require_free
from fcc_workers.local.process import Process, StartError, start_all, stop_all
from fcc_workers.local.supervise import keep_running
from fcc_workers.services import database
from fcc_workers.settings import data_dir, env_file, settings

SECRETS = ["flower_password", "api_token"]


def up(say: Callable[[str], None]) -> NoReturn:
    chosen = settings()
    registry.check_settings()
    destinations.check_settings()
    with sole_use(data_dir()):
        require_free(chosen.listen, chosen.flower_port, "Flower (FCC_FLOWER_PORT)")
        require_free(chosen.listen, chosen.http_port, "the HTTP API (FCC_HTTP_PORT)")
        with running([*children.ENGINE, "flower", "serve"]) as processes:
            kinds = [
                f"{acs.kind} ({name})" if chosen.acs_file else acs.kind
                for name, acs in configured().items()
                if name != BOX
            ]
            say(f"ACS         {', '.join(kinds)}")
            say(f"PostgreSQL  {_address(settings().require('database_url'))}")
            say(f"Redis       {_address(settings().require('broker_url'))}")
            say(f"Data, logs  {data_dir()}")
            login = f"user {flower.USER}, password from `fcc env --secrets`"
            say(f"Flower      http://{chosen.listen}:{chosen.flower_port}  ({login})")
            say(f"Pages, API  http://{chosen.listen}:{chosen.http_port}  (token from `fcc env --secrets`)")
            say("ready")
            keep_running(processes, say)


@contextmanager
def running(names: list[str], **child_env: str) -> Iterator[list[Process]]:
    """Start the servers, migrate the database and start the named children. Stop them in reverse order.

    The children are forks that inherit our settings, so an FCC_* setting in `child_env` has no effect.
    """
    folder = data_dir()
    with ExitStack() as stack:
        values = {name: getattr(settings(), name) or secrets.token_urlsafe(24) for name in SECRETS}
        values |= _external_urls(folder)
        embedded = {
            name: stack.enter_context(make(folder))
            for name, make in [("database_url", servers.postgres), ("broker_url", servers.valkey)]
            if name not in values
        }
        values |= {name: server.url for name, server in embedded.items()}
        if acs_file := settings().acs_file:
            values["acs_file"] = str(acs_file)
        _write_env_file(values)
        database.upgrade()
        db.engine().dispose()  # The children must not inherit a connection.
        stack.callback(db.engine().dispose)
        import_shared_modules()
        logs, env = folder / "logs", {"FCC_DATA_DIR": str(folder), **child_env}
        processes = [
            children.process(name, children.CHILDREN[name], logs, env, ForkedProcess) for name in names
        ]
        stack.callback(stop_all, processes)
        start_all(processes)
        yield [*(server.process for server in embedded.values()), *processes]


@contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Lock the data folder, or raise StartError if another `fcc up` has it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(folder / "up.lock").acquire(blocking=False)
    except Timeout:
        raise StartError(f"another `fcc up` is running in {folder}") from None
    except OSError as error:
        raise StartError(f"FCC_DATA_DIR: cannot use {folder}: {error.strerror}") from None
    with lock:
        yield


def _external_urls(folder: Path) -> dict[str, str]:
    """Return the URLs of the servers that the operator provides, after checking that each answers."""
    urls = {}
    for name, kind, ping in [
        ("database_url", "postgres", servers.ping_postgres),
        ("broker_url", "valkey", servers.ping_redis),
    ]:
        # Read the environment, because the settings also hold the URLs that the last `fcc up` wrote.
        # After `export $(fcc env)` even the environment names the embedded server, which is not external.
        url = os.environ.get(f"FCC_{name.upper()}")
        if url and url != servers.kept_url(folder, kind):
            urls[name] = settings().require(name)
            _require_answer(name, urls[name], ping)
    return urls


def _require_answer(name: str, url: str, ping: Callable[[str], None]) -> None:
    try:
        address = _address(url)
        ping(url)
    except (ValueError, psycopg.ProgrammingError):  # their messages quote the URL, password and all
        raise StartError(f"FCC_{name.upper()} is not a valid URL") from None
    except (psycopg.Error, redis.RedisError) as error:
        cause = str(error).partition("\n")[0].rpartition("failed: ")[2]
        raise StartError(f"FCC_{name.upper()}: cannot reach {address}: {cause}") from None


def _address(url: str) -> str:
    """Return a URL's host and port, or its several, without the user and password."""
    return urlsplit(url).netloc.rpartition("@")[2] or "localhost"


def _write_env_file(values: Mapping[str, str]) -> None:
    """Write the settings that our children and every other `fcc` command then read."""
    quoted = {name: value.replace("\\", "\\\\").replace("'", "\\'") for name, value in values.items()}
    servers.write_private(env_file(), "".join(f"FCC_{n.upper()}='{value}'\n" for n, value in quoted.items()))
    settings.cache_clear()

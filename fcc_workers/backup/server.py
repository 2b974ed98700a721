"""Run PostgreSQL's client programs against the server that is backed up or restored."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fcc_models.refusal import Refusal
from fcc_workers import connections, db
from fcc_workers.local import servers
from fcc_workers.local.programs import bin_dir
from fcc_workers.local.up import sole_use
from fcc_workers.settings import data_dir, settings


@dataclass(frozen=True)
class Programs:
    """PostgreSQL's client programs, set up to connect to our server.

    They have the server's major version: older ones refuse it, and newer ones write SQL that it refuses.
    """

    major: str
    env: dict[str, str]

    def start(self, program: str, *arguments: str | Path, **streams: Any) -> subprocess.Popen[str]:
        command = [bin_dir(self.major) / program, "--no-password", *arguments]
        # A dump in another encoding passes through unchanged.
        return subprocess.Popen(command, env=self.env, encoding="utf-8", errors="surrogateescape", **streams)

    def lines(self, program: str, *arguments: str | Path, failing: str) -> Iterator[str]:
        """Yield a program's output. If it fails, raise a refusal that begins with `failing`."""
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            with self.start(program, *arguments, stdout=subprocess.PIPE, stderr=errors) as process:
                assert process.stdout
                yield from process.stdout
            if process.returncode:
                errors.seek(0)
                raise failure(failing, errors.read() or f"{program} was killed")

    def run(self, program: str, *arguments: str | Path, failing: str) -> str:
        """Run a program to its end, and return its output."""
        return "".join(self.lines(program, *arguments, failing=failing))


def failure(what: str, errors: str) -> Refusal:
    """Make a refusal from a program's first error line only, as later ones may quote a subscriber's row."""
    lines = errors.strip().splitlines() or ["no cause was given"]
    line = next((line for line in lines if "error: " in line.lower()), lines[0])
    cause = line.split("error: ", 1)[-1].split("ERROR: ", 1)[-1].strip()
    return Refusal("invalid", f"{what}: {cause}")


@contextmanager
def client_programs() -> Iterator[Programs]:
    """Give the programs for the configured server.

    If that is the embedded one and `fcc up` is not running, it is started for the duration of the block, and
    created first if need be.
    """
    folder = data_dir()
    with ExitStack() as stack:
        if settings().database_url in (None, servers.kept_url(folder, "postgres")):
            embedded = servers.postgres(folder)
            if not embedded.answers():
                stack.enter_context(sole_use(folder))
                stack.enter_context(embedded)
            os.environ["FCC_DATABASE_URL"] = embedded.url
            settings.cache_clear()
        stack.callback(db.engine().dispose)
        with db.transaction() as tx:
            major = int(tx.exec_driver_sql("SHOW server_version_num").scalar_one()) // 10_000

        # Nothing of the URL goes on a command line, which every user can read.
        options = connections.options()
        env = {**os.environ, "PGSERVICE": "fcc", "PGCONNECT_TIMEOUT": "10"}
        if password := options.pop("password", None):
            env["PGPASSWORD"] = password
        service = stack.enter_context(tempfile.NamedTemporaryFile("w"))
        print(
            "[fcc]", *(f"{key}={value}" for key, value in options.items()), sep="\n", file=service, flush=True
        )
        yield Programs(str(major), env | {"PGSERVICEFILE": service.name})

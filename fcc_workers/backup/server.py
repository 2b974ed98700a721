"""Run PostgreSQL's client programs against the server that is backed up or restored."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fcc_models.refusal import Refusal
from fcc_workers import connections, db

# Keeps the server running for its block, and gives a function that finds a major version's programs.
RunningDatabase = AbstractContextManager[Callable[[str], Path]]
Failing = Callable[..., Refusal]  # Takes a failed program's `cause`.


@dataclass(frozen=True)
class Programs:
    """PostgreSQL's client programs, set up to connect to our server.

    They have the server's major version: older ones refuse it, and newer ones write SQL that it refuses.
    """

    major: str
    folder: Path
    env: dict[str, str]

    def start(self, program: str, *arguments: str | Path, **streams: Any) -> subprocess.Popen[str]:
        command = [self.folder / program, "--no-password", *arguments]
        # A dump in another encoding passes through unchanged.
        return subprocess.Popen(command, env=self.env, encoding="utf-8", errors="surrogateescape", **streams)

    def lines(self, program: str, *arguments: str | Path, failing: Failing) -> Iterator[str]:
        """Yield a program's output. If it fails, raise the refusal that `failing` makes of the cause."""
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            with self.start(program, *arguments, stdout=subprocess.PIPE, stderr=errors) as process:
                assert process.stdout
                yield from process.stdout
            if process.returncode:
                errors.seek(0)
                raise failing(cause=first_error(errors.read() or f"{program} was killed"))

    def run(self, program: str, *arguments: str | Path, failing: Failing) -> str:
        """Run a program to its end, and return its output."""
        return "".join(self.lines(program, *arguments, failing=failing))


def first_error(errors: str) -> str:
    """Return a program's first error line only, as later ones may quote a subscriber's row."""
    lines = errors.strip().splitlines() or ["no cause was given"]
    line = next((line for line in lines if "error: " in line.lower()), lines[0])
    return line.split("error: ", 1)[-1].split("ERROR: ", 1)[-1].strip()


@contextmanager
def client_programs(database: RunningDatabase) -> Iterator[Programs]:
    """Give the programs for the configured server."""
    with database as programs_of, ExitStack() as stack:
        stack.callback(db.engine().dispose)
        with db.transaction() as tx:
            major = str(int(tx.exec_driver_sql("SHOW server_version_num").scalar_one()) // 10_000)

        # Nothing of the URL goes on a command line, which every user can read.
        options = connections.options()
        env = {**os.environ, "PGSERVICE": "fcc", "PGCONNECT_TIMEOUT": "10"}
        if password := options.pop("password", None):
            env["PGPASSWORD"] = password
        service = stack.enter_context(tempfile.NamedTemporaryFile("w"))
        print(
            "[fcc]", *(f"{key}={value}" for key, value in options.items()), sep="\n", file=service, flush=True
        )
        yield Programs(major, programs_of(major), env | {"PGSERVICEFILE": service.name})

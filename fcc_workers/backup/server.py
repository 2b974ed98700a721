"""Run PostgreSQL's client programs against the server that is backed up or restored."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fcc_models.refusal import Refusal
from fcc_workers import connections, db
from fcc_workers.backup.relay import relayed
from fcc_workers.programs import bin_dir

Failing = Callable[..., Refusal]  # Takes a failed program's `cause`.


@dataclass(frozen=True)
class Programs:
    """PostgreSQL's client programs, set up to connect to our server.

    They match the server's major version. An older pg_dump refuses the server, and a newer one writes SQL
    that the server refuses.
    """

    major: str
    env: dict[str, str]

    def start(self, program: str, *arguments: str | Path, **options: Any) -> subprocess.Popen[str]:
        command = [bin_dir(self.major) / program, "--no-password", *arguments]
        # A dump in another encoding passes through unchanged.
        return subprocess.Popen(command, env=self.env, encoding="utf-8", errors="surrogateescape", **options)

    def lines(self, program: str, *arguments: str | Path, failing: Failing, **options: Any) -> Iterator[str]:
        """Yield a program's output. If it fails, raise the refusal that `failing` makes of the cause."""
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            with self.start(program, *arguments, stdout=subprocess.PIPE, stderr=errors, **options) as process:
                assert process.stdout
                yield from process.stdout
            if process.returncode:
                errors.seek(0)
                raise failing(cause=first_error(errors.read() or f"{program} was killed"))

    def run(self, program: str, *arguments: str | Path, failing: Failing, **options: Any) -> str:
        """Run a program to its end, and return its output."""
        return "".join(self.lines(program, *arguments, failing=failing, **options))


def first_error(errors: str) -> str:
    """Return a program's first error line only, as later ones may quote a subscriber's row."""
    lines = errors.strip().splitlines() or ["no cause was given"]
    line = next((line for line in lines if "error: " in line.lower()), lines[0])
    return line.split("error: ", 1)[-1].split("ERROR: ", 1)[-1].strip()


@contextmanager
def client_programs(*, relay_if_pooled: bool = False) -> Iterator[Programs]:
    """Give the programs for the configured server."""
    with db.transaction(any_schema=True) as tx:
        connection: Any = tx.connection.driver_connection
        major = str(int(tx.exec_driver_sql("SHOW server_version_num").scalar_one()) // 10_000)
        # A pooler such as PgBouncer gives its client a made-up process id, which differs from the server's.
        is_pooled = connection.info.backend_pid != tx.exec_driver_sql("SELECT pg_backend_pid()").scalar()
    bin_dir(major)  # Any download comes first, so that the relay does not wait for it.
    with ExitStack() as stack:
        # Nothing of the URL goes on a command line, which every user can read.
        options = stack.enter_context(relayed()) if is_pooled and relay_if_pooled else connections.options()
        env = {**os.environ, "PGSERVICE": "fcc", "PGCONNECT_TIMEOUT": "10"}
        if password := options.pop("password", None):
            env["PGPASSWORD"] = password
        service = stack.enter_context(tempfile.NamedTemporaryFile("w", encoding="utf-8"))
        service.write("[fcc]\n" + "".join(f"{key}={value}\n" for key, value in options.items()))
        service.flush()
        yield Programs(major, env | {"PGSERVICEFILE": service.name})

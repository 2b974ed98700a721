"""The server that is backed up or restored, and PostgreSQL's programs as its clients."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.local import servers
from fcc_workers.local.programs import bin_dir
from fcc_workers.local.up import sole_use
from fcc_workers.settings import data_dir, settings


@dataclass(frozen=True)
class Programs:
    """Of the server's own major version: older ones refuse it, and newer ones write SQL that it refuses."""

    major: str
    env: dict[str, str]

    def start(self, program: str, *arguments: str | Path, **streams: Any) -> subprocess.Popen[str]:
        command = [bin_dir(self.major) / program, "--no-password", *arguments]
        return subprocess.Popen(command, env=self.env, text=True, errors="replace", **streams)

    def run(self, program: str, *arguments: str | Path, failing: str, stdout: Any = subprocess.PIPE) -> str:
        with self.start(program, *arguments, stdout=stdout, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate()
        if process.returncode:
            raise failure(failing, errors or f"{program} was killed")
        return output


def failure(what: str, errors: str) -> Refusal:
    """From the first line that names an error. Later ones may quote a subscriber's row."""
    lines = errors.strip().splitlines() or ["no cause was given"]
    line = next((line for line in lines if "error: " in line.lower()), lines[0])
    cause = line.split("error: ", 1)[-1].split("ERROR: ", 1)[-1].strip()
    return Refusal("invalid", f"{what}: {cause}")


@contextmanager
def reached() -> Iterator[Programs]:
    """The embedded server is started for the while if `fcc up` is not running, and made if there is none."""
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
        url = db.engine().url
        options = {**url.translate_connect_args(database="dbname", username="user"), **url.query}
        env = {**os.environ, "PGSERVICE": "fcc", "PGCONNECT_TIMEOUT": "10"}
        if password := options.pop("password", None):
            env["PGPASSWORD"] = password
        service = stack.enter_context(tempfile.NamedTemporaryFile("w"))
        print(
            "[fcc]", *(f"{key}={value}" for key, value in options.items()), sep="\n", file=service, flush=True
        )
        yield Programs(str(major), env | {"PGSERVICEFILE": service.name})

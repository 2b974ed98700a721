"""What the faults strike: throw-away servers, and the children of `fcc up`, each behind its own proxy."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg
from psycopg.rows import namedtuple_row

from fcc_workers.local import children, servers
from fcc_workers.local.process import Process, start_all, stop_all
from tests.faults.acs import Acs
from tests.faults.mutations import copy_source
from tests.faults.proxy import Proxy

# Short enough that faults of a few seconds outlast leases, deadlines and whole windows.
SETTINGS = {
    "FCC_TICK_SECONDS": "0.3",
    "FCC_BATCH_SIZE": "8",
    "FCC_COMMAND_LEASE_SECONDS": "3",
    "FCC_START_TIMEOUT_SECONDS": "4",
    "FCC_OVERRUN_GRACE_SECONDS": "4",
    "FCC_STOP_GRACE_SECONDS": "4",
}


@dataclass(frozen=True)
class System:
    postgres: servers.Server
    valkey: servers.Server
    acs: Acs | None  # None with the prober.
    children: dict[str, Process]
    second_beat: Process
    proxies: dict[str, Proxy]
    env: dict[str, str]

    def sql(self, statement, **parameters):
        with psycopg.connect(self.postgres.url, row_factory=namedtuple_row) as connection:
            return connection.execute(statement, parameters or None).fetchall()


def fcc(env, *arguments):
    command = [Path(sys.executable).with_name("fcc"), *arguments]
    return subprocess.run(command, env={**os.environ, **env}, capture_output=True, text=True)


@contextmanager
def running(folder, driver, without=None):
    with ExitStack() as stack:
        postgres = stack.enter_context(servers.postgres(folder))
        valkey = stack.enter_context(servers.valkey(folder))
        acs = stack.enter_context(Acs(valkey.url)) if driver == "webhook" else None
        env = SETTINGS | {
            "PYTHONPATH": str(copy_source(folder / "source", without)),
            "FCC_DATA_DIR": str(folder),
            "FCC_DATABASE_URL": postgres.url,
            "FCC_BROKER_URL": valkey.url,
            "FCC_ACS": driver,
            "FCC_ACS_URL": acs.url if acs else "",
        }
        fcc(env, "migrate").check_returncode()

        def process(name, kind, **more):
            return children.process(name, children.CHILDREN[kind], folder / "logs", env | more)

        proxies = {name: Proxy(postgres.url) for name in children.engine_names(driver) if name != "beat"}
        for proxy in proxies.values():
            stack.callback(proxy.close)
        started = {name: process(name, name, FCC_DATABASE_URL=proxy.url) for name, proxy in proxies.items()}
        started["beat"], second_beat = process("beat", "beat"), process("second-beat", "beat")
        stack.callback(stop_all, [*started.values(), second_beat], seconds=0)
        start_all(list(started.values()))
        yield System(postgres, valkey, acs, started, second_beat, proxies, env)

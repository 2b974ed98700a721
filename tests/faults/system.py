"""What the faults strike: throw-away servers, and the children of `fcc up`, each behind its own proxy."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from psycopg.rows import namedtuple_row

from fcc_workers.local import children, servers
from fcc_workers.local.ports import free_port
from fcc_workers.local.process import Process, start_all, stop_all
from tests.faults import hosts, neighbours, web
from tests.faults.acs import Acs
from tests.faults.forks import Parent
from tests.faults.mutations import copy_source
from tests.faults.receiver import Receiver
from tests.faults.sender import Sender
from tests.support.cluster import Cluster, cluster
from tests.support.postgres_proxy import Proxy

# Short enough that faults of a few seconds outlast leases, deadlines and whole windows.
SETTINGS = {
    "FCC_BATCH_SIZE": "8",
    "FCC_COMMAND_LEASE_SECONDS": "3",
    "FCC_START_TIMEOUT_SECONDS": "4",
    "FCC_OVERRUN_GRACE_SECONDS": "4",
    "FCC_STOP_GRACE_SECONDS": "4",
}


@dataclass(frozen=True)
class System:
    folder: Path
    postgres: Cluster
    valkey: servers.Server
    acs: Acs | None  # None with the prober.
    receiver: Receiver
    children: dict[str, Process]
    second_beat: Process
    proxies: dict[str, Proxy]
    env: dict[str, str]
    clock: Path  # With `fake_clocks`, the children's clocks are as far from the real one as this file says.
    hosts: dict[str, hosts.Host]  # Empty on one machine. Otherwise `children` are on the host `a`,
    spares: dict[str, Process]  # and a second set of them is on `b`.
    senders: list[Sender] = field(default_factory=list)
    boxes: dict[str, Process] = field(default_factory=dict)  # Only with the prober.

    def start(self):
        must_succeed(fcc(self.env, "migrate"))
        start_all([*self.children.values(), *self.spares.values()])

    def add_box(self, name):
        """Return the new box's token."""
        must_succeed(added := fcc(self.env, "boxes", "add", name))
        return added.stdout.strip()

    def send(self, volleys):
        """Start a client that sends these lists of requests, one list after another."""
        self.senders.append(sender := Sender(self.valkey.url, volleys))
        return sender

    def send_over_http(self, volleys, port=None):
        self.senders.append(web.HttpSender(port or self.http_port, volleys))

    @property
    def http_port(self):
        return int(self.env["FCC_HTTP_PORT"])

    @property
    def workers(self):
        return [name for name in self.proxies if name != "serve"]

    def abandon_senders(self):
        for sender in self.senders:
            sender.abandoned = True

    def connect(self):
        return psycopg.connect(self.postgres.primary.url, row_factory=namedtuple_row, autocommit=True)


def fcc(env, *arguments, python=sys.executable):
    command = [Path(python).with_name("fcc"), *arguments]
    return subprocess.run(command, env={**os.environ, **env}, capture_output=True, text=True)


def must_succeed(done):
    if done.returncode:
        raise RuntimeError(f"fcc {done.args[1]} failed: {done.stdout}{done.stderr}")


@contextmanager
def prepared(folder, driver, without=None, fake_clocks=False, several_hosts=False):
    """Start the servers. The children wait for `System.start`."""
    with ExitStack() as stack:
        at = stack.enter_context(hosts.network()) if several_hosts else {}
        postgres = stack.enter_context(cluster(folder))
        valkey = stack.enter_context(servers.valkey(folder))
        acs = stack.enter_context(Acs(valkey.url)) if driver == "webhook" else None
        receiver = stack.enter_context(Receiver())
        env = SETTINGS | {
            "PYTHONPATH": str(copy_source(folder / "source", without)),
            "TMPDIR": str(folder),  # A killed worker leaves its temporary files behind.
            "FCC_DATA_DIR": str(folder),
            "FCC_DATABASE_URL": postgres.primary.url,
            "FCC_BROKER_URL": valkey.url,
            "FCC_ACS": driver,
            "FCC_ACS_URL": acs.url if acs else "",
            "FCC_EVENTS_URL": receiver.url,
            "FCC_HTTP_PORT": str(free_port()),
            "FCC_API_TOKEN": web.TOKEN,
        }
        if driver == "simulated":
            env["FCC_ACS_FILE"] = str(stack.enter_context(neighbours.frozen_acss(folder / "acs.toml")))
        if at:
            env |= {"FCC_BROKER_URL": at["redis"].url(valkey.url), "FCC_LISTEN": "0.0.0.0"}
        clock = folder / "clock"
        faked = _fake_clock(clock, folder / "source") if fake_clocks else {}
        parent = stack.enter_context(Parent(folder / "logs", env | faked, at["a"].enter if at else ()))

        urls = postgres.primary.url, postgres.standby.url
        proxies = {name: Proxy(*urls) for name in [*children.ENGINE, "serve"] if name != "beat"}
        for proxy in proxies.values():
            stack.callback(proxy.close)
        workers = {name: parent.child(name, name, FCC_DATABASE_URL=via.url) for name, via in proxies.items()}
        workers["beat"], second_beat = parent.child("beat", "beat"), parent.child("second-beat", "beat")
        spares = _spread(at, postgres, valkey, workers, folder, env) if at else {}
        stack.callback(stop_all, [*workers.values(), second_beat, *spares.values()], seconds=0)
        system = System(
            folder, postgres, valkey, acs, receiver, workers, second_beat, proxies, env, clock, at, spares
        )
        stack.callback(system.abandon_senders)
        yield system


def _spread(at, postgres, valkey, names, folder, env):
    """Move the servers to their hosts, and return the processes of the host `b`, not yet started.

    Those are the commands of docs/howto/run-on-several-machines.md: no proxy, no data folder, the real clock.
    """
    for host, server in [("postgres", postgres.standby), ("postgres", postgres.primary), ("redis", valkey)]:
        at[host].take_server(server)
    at["a"].take_ports(env["FCC_HTTP_PORT"])
    at["b"].take_ports(hosts.SPARE_HTTP_PORT)
    standby = urlsplit(postgres.standby.url)
    both = postgres.primary.url.replace("@", f"@{standby.hostname}:{standby.port},")
    env = env | {
        "FCC_DATABASE_URL": at["postgres"].url(both),
        "FCC_DATA_DIR": str(folder / "none"),
        "FCC_HTTP_PORT": str(hosts.SPARE_HTTP_PORT),
    }
    plain = [children.process(name, children.CHILDREN[name], folder / "logs" / "b", env) for name in names]
    return {f"b's {each.name}": replace(each, command=[*at["b"].enter, *each.command]) for each in plain}


def _fake_clock(file, python_path):
    """Return the variables that make libfaketime shift a process's wall clock by the offset in this file."""
    file.write_text("+0")
    # libfaketime 0.9.10 breaks Python's time.sleep when it leaves the monotonic clock alone.
    sleep = "import select, time\ntime.sleep = lambda seconds: select.select([], [], [], seconds)\n"
    (python_path / "sitecustomize.py").write_text(sleep)
    library = subprocess.check_output(["faketime", "-m", "now", "printenv", "LD_PRELOAD"], text=True).strip()
    return {
        "LD_PRELOAD": library,
        "FAKETIME_TIMESTAMP_FILE": str(file),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }

"""Several machines: PostgreSQL, Redis and two sets of workers, each in a network namespace of its own.

The run itself is in a fifth, with the switch, the clients, the ACS and the proxies to PostgreSQL. These know
only loopback addresses, so NAT leads a port on loopback to the host that has it. No packet gets out.
"""

import itertools
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from fcc_workers.local.ports import LOOPBACK

NETWORK, SWITCH = "10.9.0.0/24", "10.9.0.1"
ADDRESSES = {"postgres": "10.9.0.2", "redis": "10.9.0.3", "a": "10.9.0.4", "b": "10.9.0.5"}
SPARE_HTTP_PORT = 8001  # Of `fcc serve` on the host `b`.
_TABLE_NUMBERS = itertools.count()
_NAMESPACE = Path("/proc/self/ns/net")
_CHAINS = f"""
    table ip run {{
        chain leaving {{ type nat hook output priority -100; }}
        chain arriving {{ type nat hook prerouting priority -100; }}
        chain sent {{ type nat hook postrouting priority 100; ip saddr {LOOPBACK} oifname != lo masquerade; }}
    }}"""


def leave_the_machines_network():
    """Start this program again in a new network namespace, unless that is where it is."""
    if not _has_left():
        left = {"FAULTS_LEFT_NETWORK": str(_NAMESPACE.readlink())}
        os.execvpe("unshare", ["unshare", "--net", *sys.orig_argv], os.environ | left)
    _run("ip link set lo up")


def _has_left():
    return os.environ.get("FAULTS_LEFT_NETWORK") not in (None, str(_NAMESPACE.readlink()))


class Host:
    def __init__(self, name, pid):
        self.name, self.address = name, ADDRESSES[name]
        self.enter = ["nsenter", f"--target={pid}", "--net", "--uts"]  # Goes before a command.
        _run(f"ip link add to-{name} up master switch type veth peer name eth0 netns {pid}")
        self.run(f"hostname {name}; ip address add {self.address}/24 dev eth0; ip link set eth0 up")
        self.run("sysctl -q net.ipv4.tcp_orphan_retries=1")  # A killed server's sockets soon give up.
        self.run("ip link set lo up; sysctl -q net.ipv4.conf.all.route_localnet=1; nft -f -", _CHAINS)

    def run(self, script, input=""):
        return _run(script, input, self.enter)

    def take_ports(self, *ports):
        """Have the run's connections to these ports on loopback go to this host."""
        for port in ports:
            _run(f"nft add rule ip run leaving ip daddr {LOOPBACK} tcp dport {port} dnat to {self.address}")

    def take_server(self, server):
        """Move a running server here, and have it listen to the network as docs/howto/ says."""
        process = server.process
        process.stop()
        options = dict(process.popen_options)
        owner = [
            f"--set{id}={options.pop(key)}"
            for id, key in [("uid", "user"), ("gid", "group")]
            if key in options
        ]
        listening = ["0.0.0.0" if word == LOOPBACK else word for word in process.command]
        process.command, process.popen_options = [*self.enter, *owner, *listening], options
        if (rules := server.data / "pg_hba.conf").exists():
            process.command += ["-c", "max_connections=200"]
            with rules.open("a") as file:
                file.write(f"host fcc fcc {NETWORK} scram-sha-256\n")
                file.write(f"host replication fcc {NETWORK} scram-sha-256\n")  # For rebuilding the standby.
        self.take_ports(urlsplit(server.url).port)
        server.start()

    def url(self, url):
        return url.replace(LOOPBACK, self.address)

    @contextmanager
    def losing(self, percent, peer=None):
        """Drop this share of the packets between this host and another, or all others, and tell neither.

        Gives a function that counts the packets dropped so far.
        """
        table = f"netdev loss-{next(_TABLE_NUMBERS)}"
        # Each end of the host's cable drops what arrives there.
        ends = [(self.run, "eth0", "saddr"), (_run, f"to-{self.name}", "daddr")]
        for run, device, peers_address in ends:
            hook = f"type filter hook ingress device {device} priority 0"
            chosen = (
                f"ip {peers_address} {ADDRESSES.get(peer, NETWORK)} numgen random mod 100 <= {percent - 1}"
            )
            run("nft -f -", f"table {table} {{\n chain in {{ {hook}; {chosen} counter drop; }}\n}}")

        def count():
            tables = "".join(run(f"nft list table {table}") for run, *_ in ends)
            return sum(map(int, re.findall(r"packets (\d+)", tables)))

        try:
            yield count
        finally:
            for run, *_ in ends:
                run(f"nft delete table {table}")


@contextmanager
def network():
    """Make the hosts, and give them by name. Each ends with the run, as its `cat` then does."""
    if not _has_left():
        raise RuntimeError("call leave_the_machines_network first")
    _run(f"ip link add switch up type bridge; ip address add {SWITCH}/24 dev switch")
    _run("sysctl -q net.ipv4.conf.all.route_localnet=1; nft -f -", _CHAINS)
    _run(f"nft add rule ip run arriving ip daddr {SWITCH} dnat to {LOOPBACK}")
    with ExitStack() as stack:
        hosts, pipe = {}, subprocess.PIPE
        for name in ADDRESSES:
            command = ["unshare", "--net", "--uts", "sh", "-c", "echo made; exec cat"]
            holder = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe))
            assert holder.stdout.readline(), "unshare failed"
            hosts[name] = Host(name, holder.pid)
        for name in "ab":
            hosts[name].run(f"nft add rule ip run leaving ip daddr {LOOPBACK} dnat to {SWITCH}")
        yield hosts


def _run(script, input="", enter=()):
    return subprocess.check_output([*enter, "sh", "-ec", script], input=input, text=True)

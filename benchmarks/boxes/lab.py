"""A carrier's network in miniature. We run in its core, and each home is behind a router of its own.

box --- router (NAT, and the line's speed) --- core (our servers)
"""

import fcntl
import os
import struct
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from queue import SimpleQueue
from threading import Thread

# Counts as global, so boxes need no --allow-private. It was 6to4's relay, and is now nobody's (RFC 7526).
CORE = "192.88.99.1"
SUBSCRIBERS = "10.0.0.0/8"
GOODPUT = 1448 / 1514  # The share of a full Ethernet frame that is TCP's data.
_numbers = count(1)


def sh(*commands: str) -> None:
    for command in commands:
        subprocess.run(command.split(), check=True)


def enter() -> None:
    """Run this program again in namespaces of its own, which vanish with it."""
    if not os.environ.get("IN_BOX_LAB"):
        command = ["unshare", "--net", "--mount", sys.executable, "-u", *sys.orig_argv[1:]]
        os.execvpe("unshare", command, os.environ | {"IN_BOX_LAB": "1"})
    sh("mkdir -p /run/netns", "mount -t tmpfs lab /run/netns")
    sh("ip link set lo up", f"ip address add {CORE}/32 dev lo")


@dataclass(frozen=True)
class Home:
    name: str
    down_mbps: float | None  # None is unshaped.
    up_mbps: float | None
    delay_ms: float = 0  # There and back.

    @property
    def inside(self) -> list[str]:
        """What runs a command on the box's machine."""
        return ["ip", "netns", "exec", self.name]

    @property
    def router(self) -> str:
        return f"ip netns exec {self.name}-router"

    def connect(self) -> None:
        n, box, router = next(_numbers), " ".join(self.inside), self.router
        sh(f"ip netns add {self.name}", f"ip netns add {self.name}-router")
        if self.delay_ms:
            _delaying_pair(f"line{n}", "wan", self.delay_ms / 2000)
        else:
            sh(f"ip link add line{n} type veth peer name wan")
        sh(
            f"ip link set wan netns {self.name}-router",
            f"ip address add 10.0.{n}.1/24 dev line{n}",
            f"ip link set line{n} up txqueuelen 10000",
            f"{router} ip link add lan type veth peer name eth0 netns {self.name}",
            f"{router} ip address add 10.0.{n}.2/24 dev wan",
            f"{router} ip address add 192.168.1.1/24 dev lan",
            f"{router} ip link set wan up txqueuelen 10000",
            f"{router} ip link set lan up",
            f"{router} ip route add default via 10.0.{n}.1",
            f"{router} sysctl -q net.ipv4.ip_forward=1",
            f"{router} nft add table ip home",
            f"{router} nft add chain ip home out {{ type nat hook postrouting priority 100 ; }}",
            f"{router} nft add rule ip home out oifname wan masquerade",
            f"{router} nft add chain ip home through {{ type filter hook forward priority 0 ; }}",
            f"{box} ip address add 192.168.1.2/24 dev eth0",
            f"{box} ip link set eth0 up",
            f"{box} ip route add default via 192.168.1.1",
        )
        for port, mbps in (("lan", self.down_mbps), ("wan", self.up_mbps)):
            if mbps:  # A burst of 4 ms, and a queue of 50 ms, but room for a few packets on a slow line.
                burst, queue = max(4000, round(mbps * 500)), max(50_000, round(mbps * 6250))
                sh(f"{router} tc qdisc add dev {port} root tbf rate {mbps}mbit burst {burst} limit {queue}")

    def cut(self) -> None:
        """Drop every packet without a word, as a cut fibre does."""
        sh(f"{self.router} nft add rule ip home through drop")

    def mend(self) -> None:
        sh(f"{self.router} nft flush chain ip home through")

    def traffic(self) -> int:
        """The bytes that the box's machine has sent and received."""
        files = [f"/sys/class/net/eth0/statistics/{way}_bytes" for way in ("rx", "tx")]
        return sum(map(int, subprocess.check_output([*self.inside, "cat", *files]).split()))


def _delaying_pair(one: str, other: str, seconds: float) -> None:
    """Two interfaces between which each packet takes this long. It needs no netem, and suits 100 Mbit/s."""
    ends = [os.open("/dev/net/tun", os.O_RDWR) for _ in range(2)]
    for end, name in zip(ends, (one, other), strict=True):
        fcntl.ioctl(end, 0x400454CA, struct.pack("16sH", name.encode(), 0x1002))  # TUNSETIFF, as a bare tap.

    def take(end: int, queue: SimpleQueue[tuple[bytes, float]]) -> None:
        while True:
            queue.put((os.read(end, 2000), time.monotonic() + seconds))

    def give(end: int, queue: SimpleQueue[tuple[bytes, float]]) -> None:
        while True:
            packet, due = queue.get()
            if (wait := due - time.monotonic()) > 0:
                time.sleep(wait)
            with suppress(OSError):  # The interface is not up yet.
                os.write(end, packet)

    for source, sink in (ends, ends[::-1]):
        queue = SimpleQueue[tuple[bytes, float]]()
        for work, end in ((take, source), (give, sink)):
            Thread(target=work, args=(end, queue), daemon=True).start()

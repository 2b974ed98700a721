"""What an order may make the box do: which tests, against which addresses, for how long and how often."""

from __future__ import annotations

import re
import socket
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

LONGEST_SECONDS = 60
# Each is ten times what the FCC's rules ask for in an hour.
PINGS_AN_HOUR = 600
TRANSFER_SECONDS_AN_HOUR = 300
LOOK_UPS_AN_HOUR = 900  # One for each order, whether it then runs or not.
GLOBAL_UNICAST = ip_network("2000::/3")  # The rest of IPv6 includes ways to spell a private IPv4 address.
HOME_PREFIX = {4: 29, 6: 56}  # By IP version, the largest block of global addresses that homes commonly get.


class Declined(Exception):
    """The box will not do this, and has sent nothing."""


def clock() -> float:
    """Seconds since the machine started. Setting the date does not move this, and sleep does not stop it."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


@dataclass(frozen=True)
class Order:
    kind: str
    host: str
    port: int
    path: str  # With its query.
    seconds: float


def read_order(given: Any) -> Order:
    """Read the server's order, which chooses only the kind of test, its target and its length."""
    try:
        kind, target, seconds = given["kind"], given["target"], float(given["seconds"])
        if not re.fullmatch(r"[!-~]{1,2100}", target) or not seconds > 0:
            raise ValueError
        seconds = min(max(seconds, 1), LONGEST_SECONDS)
        if kind == "latency":
            return Order(kind, target, 0, "", seconds)
        url = urlsplit(target)
        if kind not in ("download", "upload"):
            raise Declined("a box only pings, downloads and uploads")
        if url.scheme != "http" or not url.hostname or url.username:
            raise Declined("a box tests only against http:// URLs, with no user name")
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        return Order(kind, url.hostname, url.port or 80, path, seconds)
    except (LookupError, TypeError, ValueError, OverflowError):
        raise Declined("the order cannot be read") from None


def resolve(host: str) -> IPv4Address | IPv6Address:
    """Look a name up. Callers check and use this address, as a second look-up might give another."""
    return ip_address(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0][4][0])


def is_global(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (address not in GLOBAL_UNICAST or address.sixtofour):
        return False
    return address.is_global and not address.is_multicast


def is_private(address: IPv4Address | IPv6Address) -> bool:
    """Whether this is one machine in a private network, or in a carrier's. --allow-private allows these."""
    networks = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
    return address.is_loopback or any(address in ip_network(network) for network in networks)


def target_address(host: str, allow_private: bool) -> str:
    """Resolve a test's target, and refuse one that may be a machine in the home.

    The refusal is the same for a name that is not found, or a server could learn which names the home has.
    """
    with suppress(OSError, UnicodeError):
        address = resolve(host)
        may_be_in_home = is_private(address) or (is_global(address) and _in_our_prefix(address))
        allowed = allow_private if may_be_in_home else is_global(address)
        if allowed:
            return str(address)
    or_private = "" if allow_private else ", or it is private and the box was not given --allow-private"
    raise Declined(f"the box finds no server at {host[:100]}: check the name and the home's DNS{or_private}")


def _in_our_prefix(address: IPv4Address | IPv6Address) -> bool:
    """Whether a global address is in the box's own block, as the home's machines are under IPv6."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with socket.socket(family, socket.SOCK_DGRAM) as route:
        route.connect((str(address), 9))  # This only chooses our address, and sends nothing.
        ours = route.getsockname()[0].partition("%")[0]
    return address in ip_network((ours, HOME_PREFIX[address.version]), strict=False)


class Budget:
    """An amount that may be spent in any hour."""

    def __init__(self, amount: float, unit: str) -> None:
        self.amount, self.unit = amount, unit
        self.spent: deque[tuple[float, float]] = deque()  # When, and how much.

    def spend(self, cost: float) -> None:
        now = clock()
        while self.spent and self.spent[0][0] < now - 3600:
            self.spent.popleft()
        if cost + sum(earlier for _, earlier in self.spent) > self.amount:
            raise Declined(f"the box has used its {self.amount:g} {self.unit} for this hour")
        self.spent.append((now, cost))

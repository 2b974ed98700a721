"""What the box knows of its own machine, from Linux's files. Nothing here names the home or its devices."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from fcc_box.safety import clock

NETWORK = Path("/sys/class/net")
PROC = Path("/proc/net")


def describe(interface: str | None) -> dict[str, Any]:
    """Say what could make the box slower than the line. None is what cannot be found out.

    On a box between modem and router, the way out is a bridge, and tests leave it through `interface`.
    """
    ports = [NETWORK / name for name in (_way_out(), interface) if name]
    speeds = [_read(port / "speed") for port in ports]  # It is -1, or unreadable, where unknown.
    model = _read(Path("/proc/device-tree/model")) or _read(Path("/sys/class/dmi/id/product_name"))
    return {
        "model": model[:100] or None,
        "wifi": any((port / "phy80211").exists() for port in ports) if ports else None,
        "link_mbps": min((int(speed) for speed in speeds if speed.isdigit() and int(speed)), default=None),
        "has_ping": shutil.which("ping") is not None,
    }


def counters(interface: str) -> dict[str, float] | None:
    """Read an interface's byte counters, and the clock by which two readings give a rate."""
    for row in _read(PROC / "dev").splitlines():
        name, _, figures = row.partition(":")
        if name.strip() == interface:
            return {"received": int(figures.split()[0]), "sent": int(figures.split()[8]), "at": clock()}
    return None


def _way_out() -> str | None:
    """Name the interface of the default route that Linux prefers: of IPv4, or else of IPv6."""
    ipv4 = [row.split() for row in _read(PROC / "route").splitlines()]
    ipv6 = [row.split() for row in _read(PROC / "ipv6_route").splitlines()]
    routes = [(int(row[6]), row[0]) for row in ipv4 if row[7] == "00000000"] or [
        (int(row[5], 16), row[9]) for row in ipv6 if row[1] == "00" and row[9] != "lo"
    ]
    return min(routes)[1] if routes else None


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip("\0\n ")
    except OSError:
        return ""

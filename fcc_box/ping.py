"""One ping, by the system's program: iputils' or BusyBox's. That program has the rights that we lack."""

from __future__ import annotations

import math
import os
import re
import subprocess

LEAST_MILLISECONDS = 0.1  # The server would refuse a shorter round trip, as given in the wrong unit.


def ping(address: str, seconds: float) -> float | None:
    """Return the round trip in milliseconds, or None if the ping was sent and lost."""
    wait = min(math.ceil(seconds), 10)
    command = ["ping", "-c", "1", "-W", str(wait), address]
    environment = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=wait + 5)
    except subprocess.TimeoutExpired:
        raise OSError("ping did not end") from None
    if reply := re.search(r"\btime[=<]([0-9.]+) ms", done.stdout):
        milliseconds = max(float(reply[1]), LEAST_MILLISECONDS)
        return milliseconds if milliseconds <= seconds * 1000 else None
    # Trouble of our own, such as a missing right, must not be filed as the line's loss.
    if done.returncode == 1 and not done.stderr and "1 packets transmitted, 0 " in done.stdout:
        return None
    raise OSError(" ".join(done.stderr.split()) or f"ping ended with status {done.returncode}")

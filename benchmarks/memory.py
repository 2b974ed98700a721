"""The memory of an idle `fcc up`: the proportional set size (PSS) of all its processes but the two servers.

python -m benchmarks.memory [PATH_OF_FCC]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil

from fcc_workers.local.ports import free_port
from fcc_workers.local.process import Process, start_all, stop_all

IDLE_SECONDS = 25  # Long enough for every tick to have run on every pool process.


def main() -> None:
    fcc = sys.argv[1] if sys.argv[1:] else Path(sys.executable).with_name("fcc")
    with tempfile.TemporaryDirectory(prefix="fcc-memory-") as folder:
        port = free_port()
        env = {name: value for name, value in os.environ.items() if not name.startswith("FCC_")}
        env |= {"FCC_DATA_DIR": folder, "FCC_ACS": "simulated", "FCC_API_TOKEN": "token"}
        env |= {"FCC_FLOWER_PORT": str(free_port()), "FCC_HTTP_PORT": str(port)}
        up = Process("fcc up", [fcc, "up"], Path(folder, "up.log"), env, ready_line="\nready\n")
        try:
            start_all([up])
            overview = httpx.get(f"http://127.0.0.1:{port}", headers={"Authorization": "Bearer token"})
            overview.raise_for_status()
            time.sleep(IDLE_SECONDS)
            report(psutil.Process(up.pid))
        finally:
            stop_all([up], seconds=30)


def report(up: psutil.Process) -> None:
    groups = [[up], *([child, *child.children(recursive=True)] for child in up.children())]
    groups = [group for group in groups if group[0].name() not in ("postgres", "valkey-server")]
    sizes = [sum(process.memory_full_info().pss for process in group) / 2**20 for group in groups]
    for group, size in zip(groups, sizes, strict=True):
        if size > 1:
            print(f"{size:5.0f} MB  {' '.join(group[0].cmdline())[:90]}")
    print(f"{sum(sizes):5.0f} MB in {sum(map(len, groups))} processes")


if __name__ == "__main__":
    main()

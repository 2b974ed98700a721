"""The processes that `fcc up` starts besides PostgreSQL and Redis: beat, the workers, Flower and HTTP."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fcc_workers.local.process import Process


@dataclass(frozen=True)
class Child:
    arguments: str  # Python's command line.
    ready_line: str  # What it logs once it is ready.


CELERY = "-m celery -A fcc_workers"
WORKER = f"{CELERY} worker -l INFO"

# A worker per queue, so that a slow ACS, slow devices or a flood of reports hold up nothing else.
CHILDREN = {
    "beat": Child(f"{CELERY} beat -l INFO", "beat: Starting"),
    "ticks": Child(f"{WORKER} -n ticks@%h -Q fcc.ticks -c 2", " ready."),
    "acs": Child(f"{WORKER} -n acs@%h -Q fcc.acs -c 2", " ready."),
    "control": Child(f"{WORKER} -n control@%h -Q fcc.control -c 2", " ready."),
    # One at a time, so that the watchdog tick stays behind the reports sent before it.
    "reports": Child(f"{WORKER} -n reports@%h -Q fcc.reports -c 1", " ready."),
    "probes": Child(f"{WORKER} -n probes@%h -Q fcc.probes -c 2", " ready."),
    "background": Child(f"{WORKER} -n background@%h -Q fcc.background -c 4", " ready."),
    "flower": Child(f"{CELERY} flower", "Visit me at"),
    "serve": Child("-m fcc_workers.cli serve", "Uvicorn running on"),
}
ENGINE = ["beat", "ticks", "acs", "control", "reports", "background", "probes"]  # They run campaigns.


def process(
    name: str, child: Child, logs: Path, env: Mapping[str, str] | None = None, kind: type[Process] = Process
) -> Process:
    """Return the child's process, not yet started. It gets our environment, updated with `env`."""
    env = {**os.environ, **(env or {}), "PYTHONUNBUFFERED": "1"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # With it, every child would compile every library again.
    return kind(
        name,
        [sys.executable, *child.arguments.split()],
        log=logs / f"{name}.log",
        env=env,
        popen_options={"cwd": logs},  # Celery imports from its current folder, and this one holds no code
        ready_line=child.ready_line,
    )

"""Our own processes, as `fcc up` runs them, with campaigns to measure on."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import psutil
from celery import Celery

from benchmarks.engine.acs import Acs
from benchmarks.engine.rig import Rig, configure, running
from fcc_models.api.definitions import MAX_DEFINITIONS
from fcc_models.definition import Definition
from fcc_models.machines.campaign import Event
from fcc_models.tables import campaigns
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.engine import definitions, locking
from fcc_workers.engine.transitions import Transitions
from fcc_workers.local import children
from fcc_workers.local.process import Process
from tests.support.actor import TESTER


@dataclass(frozen=True)
class System:
    acs: Acs
    client: Celery  # A bare one, as another service has.
    beat: Process
    processes: Sequence[Process]

    def send(self, task: str, **arguments: object) -> Any:
        queue = "fcc.reports" if task == "report" else "fcc.control"
        return self.client.send_task(f"fcc.{task}", kwargs=arguments, queue=queue)


def empty(rig: Rig) -> None:
    db.engine().dispose()
    rig.empty()
    db.migrate()


@contextmanager
def started(rig: Rig, driver: str = "webhook") -> Iterator[System]:
    empty(rig)
    with Acs() as acs, Celery(broker=rig.broker_url, backend=rig.broker_url, set_as_current=False) as client:
        # This ACS reports nothing, and must not be failed for that while we measure.
        configure(acs=driver, acs_url=acs.url, start_timeout_seconds=3600)
        processes = [children.process(name, children.CHILDREN[name], rig.logs) for name in children.ENGINE]
        with running(processes):
            yield System(acs, client, processes[0], processes)
        acs.shutdown()


def megabytes(processes: Sequence[Process], field: str = "VmHWM") -> dict[int, float]:
    """The most that each of them and their children has had resident, or with VmRSS has now."""
    parents = [psutil.Process(process.pid) for process in processes]
    return {
        one.pid: int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{one.pid}/status").read_text())[0]) / 1024
        for parent in parents
        for one in (parent, *parent.children())
    }


def definition(name: str, locations: int = 1, **more: object) -> Definition:
    host = "speed.example.net"
    return Definition.model_validate(
        {
            "name": name,
            "timezone": "America/Chicago",
            "download_mbps": 25,
            "upload_mbps": 3,
            "targets": {
                "download_url": f"http://{host}/d",
                "upload_url": f"http://{host}/u",
                "ping_host": host,
            },
            "locations": [
                {"location_id": f"{n}", "subscriber_id": f"S{n}", "device": f"{name}-{n}"}
                for n in range(locations)
            ],
            **more,
        }
    )


def create(prefix: str, count: int, locations: int = 1, **more: object) -> list[str]:
    names = [f"{prefix}-{n}" for n in range(count)]
    for some in _in_lists(names):
        with db.transaction() as tx:
            definitions.create(tx, [definition(name, locations, **more) for name in some], TESTER)
    return names


def schedule(names: Sequence[str], wait: timedelta = timedelta(0)) -> None:
    """What `fcc activate --at` does, in bulk and for one instant."""
    with db.transaction(long=True) as tx:
        now = db.now(tx)
        for some in _in_lists(names):
            with Transitions(tx, now, "benchmark") as move:
                for campaign in locking.lock(tx, any_of(campaigns.c.name, some)).values():
                    move.campaign(campaign, Event.ACTIVATE_SCHEDULED, campaign.timetable.span_at(now + wait))


def _in_lists(names: Sequence[str]) -> Iterator[Sequence[str]]:
    return (names[start : start + MAX_DEFINITIONS] for start in range(0, len(names), MAX_DEFINITIONS))

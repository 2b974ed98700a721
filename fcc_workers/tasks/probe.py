"""The task on `fcc.probes`. It has its own worker, so that slow devices hold up no STOP."""

from fcc_workers.acs import drivers
from fcc_workers.acs.prober import run
from fcc_workers.celery import app
from fcc_workers.tasks.base import Tick


@app.task(name="fcc.probe", base=Tick)
def probe() -> dict[str, int]:
    return run.probe(drivers.gateway())

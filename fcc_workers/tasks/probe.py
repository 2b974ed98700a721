"""The task on `fcc.probes`. It has its own worker, so that slow devices hold up no STOP."""

from fcc_workers.acs import registry
from fcc_workers.celery import app
from fcc_workers.prober import loop
from fcc_workers.tasks.base import Tick


@app.task(name="fcc.probe", base=Tick)
def probe() -> dict[str, int]:
    return loop.probe(registry.gateway)

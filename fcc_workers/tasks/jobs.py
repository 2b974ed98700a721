"""The tick that starts stored jobs. It only starts their processes, and waits for none."""

from fcc_workers import db
from fcc_workers.celery import app
from fcc_workers.engine import ticks
from fcc_workers.services import job_runner
from fcc_workers.tasks.base import Tick


@app.task(name="fcc.tick.jobs", base=Tick)
def jobs_tick() -> dict[str, int]:
    with db.transaction() as tx:
        now = db.now(tx)
        leased = job_runner.lease_due(tx, now)
        ticks.mark(tx, "jobs", now)
    for job_id in leased:
        job_runner.start_process(job_id)
    return {"started": len(leased)}

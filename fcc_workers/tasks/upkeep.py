"""The slow ticks. They move no campaign, so there is no batch for the runner to take apart."""

from fcc_workers import db
from fcc_workers.celery import app
from fcc_workers.engine import ticks
from fcc_workers.engine.passes import retention
from fcc_workers.health import alerts
from fcc_workers.settings import settings
from fcc_workers.tasks import sends
from fcc_workers.tasks.base import Tick


@app.task(name="fcc.tick.retention", base=Tick)
def retention_tick() -> dict[str, int]:
    with db.transaction() as tx:
        now = db.now(tx)
        pruned = retention.prune(tx, now, settings().batch_size)
        ticks.mark(tx, "retention", now)
    if settings().batch_size in pruned.values():
        sends.enqueue("retention")
    return pruned


@app.task(name="fcc.tick.alerts", base=Tick)
def alerts_tick() -> dict[str, int]:
    with db.transaction() as tx:
        now, wanted = db.now(tx), bool(settings().alert_url)
        new = alerts.note(tx, now) if wanted else 0
        due = wanted and alerts.any_due(tx, now)
        ticks.mark(tx, "alerts", now)
    if due:
        alerts.start_posting()
    return {"alerts": new}

"""The retention, alerts and events ticks. They move no campaign, so no runner need isolate a bad row."""

from fcc_workers import db
from fcc_workers.celery import app
from fcc_workers.compliance import warming
from fcc_workers.engine import ticks
from fcc_workers.engine.passes import clock, retention
from fcc_workers.health import alerts, background, events, reviews
from fcc_workers.settings import settings
from fcc_workers.tasks import sends
from fcc_workers.tasks.base import Tick


@app.task(name="fcc.tick.retention", base=Tick)
def retention_tick() -> dict[str, int]:
    """Prune old work. A thread then renews the stored summaries of verdicts."""
    with db.transaction() as tx:
        now = db.now(tx)
        pruned = retention.prune(tx, now, settings().batch_size)
        timers = clock.reset_future_timers(tx, now)
        ticks.mark(tx, "retention", now)
    if settings().batch_size in pruned.values():
        sends.enqueue("retention")
    background.start("summaries", warming.round_and_rest)
    return {**pruned, "future_timers": timers}


@app.task(name="fcc.tick.alerts", base=Tick)
def alerts_tick() -> dict[str, int]:
    """Store new alerts. Threads then send them, and review campaigns for the next tick to tell of."""
    with db.transaction() as tx:
        now = db.now(tx)
        new = alerts.store_new(tx, now)
        due = alerts.due_destinations(tx, now)
        events.discard_unless_wanted(tx)
        ticks.mark(tx, "alerts", now)
    for destination in due:
        alerts.start_sending(destination)
    reviews.start_round()
    return {"alerts": new}


@app.task(name="fcc.tick.events", base=Tick)
def events_tick() -> dict[str, int]:
    with db.transaction() as tx:
        now = db.now(tx)
        due = events.any_due(tx, now)
        ticks.mark(tx, "events", now)
    if due and settings().events_url:
        events.start_sending()
    return {}

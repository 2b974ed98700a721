"""The tasks that look after the queues themselves."""

import logging
from typing import Any

from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.celery import app
from fcc_workers.engine import dead_letters, ticks
from fcc_workers.tasks.base import Answering, Tick

log = logging.getLogger(__name__)


@app.task(name="fcc.refuse", base=Answering, bind=True)
def refuse(task: Any, /, reason: str, keep: dict[str, str] | None) -> dict[str, Any]:
    """Answer in place of a message that could not be used. `keep` is that message, as a dead letter."""
    if keep:
        db.retry_on_outage(lambda tx: dead_letters.keep(tx, [(keep, reason)], simulated=False))
    log.warning("%s message %s: %s", "Set aside" if keep else "Refused", task.request.id, reason)
    return Refusal("unusable_message", reason=reason).as_json()


@app.task(name="fcc.tick.control", base=Tick)
def control_tick() -> dict[str, int]:
    """Record that messages on `fcc.control` are being taken, for the health check."""
    return _mark("control")


@app.task(name="fcc.tick.acs", base=Tick)
def acs_tick() -> dict[str, int]:
    """Record that messages on `fcc.acs` are being taken, for the health check."""
    return _mark("acs")


def _mark(tick: str) -> dict[str, int]:
    with db.transaction() as tx:
        ticks.mark(tx, tick, db.now(tx))
    return {}

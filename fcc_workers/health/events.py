"""Post each activation's end to FCC_EVENTS_URL, in batches and at least once.

The engine stores every end, because the process that ends an activation, such as `fcc stop`, may not have
the setting. An event that is never posted is pruned with other finished work.
"""

import logging
import time
from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection, delete, select

from fcc_models.api.events import ActivationEnded
from fcc_models.tables import activations, campaigns, events
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.health import posting
from fcc_workers.settings import settings

log = logging.getLogger(__name__)


def send_due() -> dict[str, int]:
    """Post batches until none is due or one fails: a URL that is down gets one try. Count the events."""
    url, token = settings().events_url, settings().events_token
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    sent, deadline = 0, time.monotonic() + posting.SENDING_SECONDS
    while url and time.monotonic() < deadline and (batch := _next_batch()):
        failure = posting.post_json(url, {"events": [event.as_json() for event in batch]}, headers)
        db.retry_on_outage(partial(_record, sent=batch, failure=failure))
        if failure:
            log.warning("Events did not reach FCC_EVENTS_URL, and will be tried again: %s", failure)
            return {"sent": sent, "failed": len(batch)}
        sent += len(batch)
    return {"sent": sent}


def _next_batch() -> list[ActivationEnded]:
    """Read the events that have been due for longest, in the order in which their activations ended."""
    with db.transaction() as tx:
        due = select(events.c.activation_id).where(posting.is_due(events, db.now(tx)))
        ids = tx.scalars(due.order_by(events.c.due_at).limit(settings().batch_size)).all()
        ended = select(campaigns.c.name, *activations.c["id", "state", "stop_reason", "finished_at"])
        ended = ended.where(any_of(activations.c.id, ids), campaigns.c.id == activations.c.campaign_id)
        rows = tx.execute(ended.order_by(*activations.c["finished_at", "ordinal"])).all()
    return [
        ActivationEnded(
            id=f"{id}.ended", campaign=name, activation_id=id, state=state, stop_reason=reason, at=at
        )
        for name, id, state, reason, at in rows
    ]


def _record(tx: Connection, sent: Sequence[ActivationEnded], failure: str | None) -> None:
    these = any_of(events.c.activation_id, [event.activation_id for event in sent])
    if failure:
        posting.back_off(tx, events, these, failure)
    else:
        tx.execute(delete(events).where(these))

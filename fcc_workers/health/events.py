"""Post each activation's end to FCC_EVENTS_URL, in batches and at least once.

The engine stores every end, because the process that ends an activation, such as `fcc stop`, may not have
the setting. Workers that have no URL discard what is stored.
"""

import logging
from collections.abc import Sequence
from datetime import datetime
from functools import partial

from sqlalchemy import Connection, delete, exists, select

from fcc_models.api.events import ActivationEnded
from fcc_models.tables import activations, campaigns, events
from fcc_workers import db
from fcc_workers.bulk import any_of
from fcc_workers.health import background, posting
from fcc_workers.settings import settings

log = logging.getLogger(__name__)


def any_due(tx: Connection, now: datetime) -> bool:
    return bool(tx.scalar(select(exists().where(posting.is_due(events, now)))))


def discard_unless_wanted(tx: Connection) -> None:
    if not settings().events_url:
        tx.execute(delete(events))


def start_sending() -> None:
    background.start("events", send_due)


def send_due() -> None:
    """Post batches until none is due or one fails: a URL that is down gets one try."""
    url, token = settings().require("events_url"), settings().events_token
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    while leased := db.retry_on_outage(_lease):
        failure = posting.post_json(url, {"events": [event.as_json() for event in leased]}, headers)
        db.retry_on_outage(partial(_record, sent=leased, failure=failure))
        if failure:
            log.warning("Events did not reach FCC_EVENTS_URL, and will be tried again: %s", failure)
            return


def _lease(tx: Connection) -> list[ActivationEnded]:
    ids = [row.activation_id for row in posting.lease(tx, events, settings().batch_size)]
    ended = select(campaigns.c.name, *activations.c["id", "state", "stop_reason", "finished_at"])
    ended = ended.where(any_of(activations.c.id, ids), campaigns.c.id == activations.c.campaign_id)
    return [
        ActivationEnded(
            id=f"{id}.ended", campaign=name, activation_id=id, state=state, stop_reason=reason, at=at
        )
        for name, id, state, reason, at in tx.execute(
            ended.order_by(*activations.c["finished_at", "ordinal"])
        )
    ]


def _record(tx: Connection, sent: Sequence[ActivationEnded], failure: str | None) -> None:
    these = any_of(events.c.activation_id, [event.activation_id for event in sent])
    if failure:
        posting.back_off(tx, events, these, failure)
    else:
        tx.execute(delete(events).where(these))

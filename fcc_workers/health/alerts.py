"""Alerts for FCC_ALERT_URL. A tick only writes them down, each once. A thread of its own posts them."""

import asyncio
import logging
import threading
from datetime import datetime, timedelta
from hashlib import sha256

import httpx
from sqlalchemy import Connection, Row, exists, select, update

from fcc_models.tables import alerts
from fcc_workers import db
from fcc_workers.engine.bulk import batch, insert_all
from fcc_workers.filing.coverage import coverage
from fcc_workers.health.problems import problems
from fcc_workers.settings import settings

log = logging.getLogger(__name__)

POST_SECONDS = 10
LEASE = timedelta(seconds=3 * POST_SECONDS)  # After this, the poster is taken for dead.
MAX_BACK_OFF_SECONDS = 300
# An alert may quote the ACS. In their full-width forms, these make no mention, link or markup in a chat.
_INERT = {ord(sign): ord(sign) + 0xFEE0 for sign in "<>@[]`"}

_ADD = insert_all(alerts).on_conflict_do_nothing().returning(alerts.c.id)


def note(tx: Connection, now: datetime) -> int:
    """Returns how many were new."""
    # As of the last tick, so that a result that is on its way does not count as lost.
    coverages = coverage(tx, now - timedelta(seconds=settings().slow_tick_seconds))
    rows = {
        sha256(f"{kind} {campaign} {occasion}".encode()).hexdigest()[:32]: words.translate(_INERT)
        for kind, words, campaign, occasion in problems(tx, now, coverages)
        if occasion
    }
    # In key order, so that two ticks at once cannot deadlock.
    new = [{"id": id, "text": rows[id], "created_at": now, "due_at": now} for id in sorted(rows)]
    return len(tx.execute(_ADD, batch(new)).all())


def any_due(tx: Connection, now: datetime) -> bool:
    return bool(tx.scalar(select(exists().where(alerts.c.due_at <= now))))


def start_posting() -> None:
    """Returns at once. One thread to a process, however slow the URL is."""
    if not any(thread.name == __name__ for thread in threading.enumerate()):
        threading.Thread(target=post_due, name=__name__, daemon=True).start()


def post_due() -> None:
    """Oldest first, until none is due or one fails: a URL that is down gets one try a tick."""
    while _post_next():
        pass


def _post_next() -> bool:
    if not (alert := db.patiently(_lease)):
        return False
    failure = asyncio.run(_post(alert.id, alert.text))
    db.patiently(lambda tx: _settle(tx, alert.id, alert.attempts, failure))
    if failure:
        log.warning("An alert did not reach FCC_ALERT_URL, and will be tried again: %s", failure)
    return not failure


def _lease(tx: Connection) -> Row[str, str, int] | None:
    now = db.now(tx)
    due = select(alerts.c.id).where(alerts.c.due_at <= now).order_by(alerts.c.due_at).limit(1)
    oldest = alerts.c.id == due.with_for_update(skip_locked=True).scalar_subquery()
    lease = update(alerts).where(oldest).values(due_at=now + LEASE, attempts=alerts.c.attempts + 1)
    return tx.execute(lease.returning(alerts.c.id, alerts.c.text, alerts.c.attempts)).first()


async def _post(id: str, text: str) -> str | None:
    """Why it failed, if it did. That never holds the URL, which is a chat's whole secret.

    Async only for the deadline: httpx's own timeouts start afresh with every byte that trickles in.
    """
    url, headers = settings().require("alert_url"), {"Idempotency-Key": id}
    try:
        async with (
            asyncio.timeout(POST_SECONDS),
            httpx.AsyncClient(timeout=None) as client,
            client.stream("POST", url, json={"text": text}, headers=headers) as response,
        ):
            return None if response.is_success else f"it answered {response.status_code}"
    except TimeoutError:
        return f"no answer in {POST_SECONDS} s"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"no answer ({type(error).__name__})"


def _settle(tx: Connection, id: str, attempts: int, failure: str | None) -> None:
    later = db.now(tx) + timedelta(seconds=min(2**attempts, MAX_BACK_OFF_SECONDS))
    unposted = update(alerts).where(alerts.c.id == id, alerts.c.due_at.is_not(None))
    tx.execute(unposted.values(due_at=later if failure else None, detail=failure))

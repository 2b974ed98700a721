"""Deliver stored messages at least once, from a thread, so that a slow receiver holds up no tick.

Alerts and events both wait in a table with the columns `due_at`, `attempts` and `detail`. A sender leases
rows, posts them outside any transaction, and then marks them as sent or backs off.
"""

from collections.abc import Awaitable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import httpx
from sqlalchemy import ColumnElement, Connection, Row, Table, select, tuple_, update

from fcc_workers import db, outbound
from fcc_workers.engine.failures import doubled
from fcc_workers.health.problem import CLOCK_TOLERANCE

POST_SECONDS = 10
LEASE = timedelta(seconds=3 * POST_SECONDS)  # After this, the sender is taken for dead.
MAX_BACK_OFF_SECONDS = 30


def is_due(table: Table, now: datetime) -> ColumnElement[bool]:
    """Build the condition that a row is to be sent now. No row waits for a time that a wrong clock set."""
    return (table.c.due_at <= now) | (table.c.due_at > now + LEASE + CLOCK_TOLERANCE)


def lease(
    tx: Connection, table: Table, limit: int, *which: ColumnElement[bool]
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Reserve the rows that have been due for longest, and return them."""
    now, key = db.now(tx), table.primary_key.columns
    due = select(*key).where(is_due(table, now), *which).order_by(table.c.due_at).limit(limit)
    claimed = due.with_for_update(skip_locked=True).cte().prefix_with("MATERIALIZED")
    reserve = update(table).where(tuple_(*key).in_(select(claimed)))
    return tx.execute(
        reserve.values(due_at=now + LEASE, attempts=table.c.attempts + 1).returning(table)
    ).all()


def back_off(tx: Connection, table: Table, which: ColumnElement[bool], failure: str) -> None:
    """Record why these rows were not delivered. Their wait doubles with each attempt."""
    later = db.now(tx) + doubled(timedelta(seconds=1), table.c.attempts, at_most=MAX_BACK_OFF_SECONDS)
    unsent = update(table).where(which, table.c.due_at.is_not(None))
    tx.execute(unsent.values(due_at=later, detail=failure))


def post_json(url: str, body: object, headers: Mapping[str, str]) -> str | None:
    """Post once, and return why it failed, if it did. The reason never holds the URL, which is a secret."""

    def send(http: httpx.AsyncClient) -> Awaitable[httpx.Response]:
        # Streamed, so that the answer's body, which may be of any size, is never read.
        return http.send(http.build_request("POST", url, json=body, headers=headers), stream=True)

    try:
        status = outbound.call(POST_SECONDS, send).status_code
    except TimeoutError:
        return f"no answer in {POST_SECONDS} s"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"no answer ({type(error).__name__})"
    return None if httpx.codes.is_success(status) else f"it answered {status}"

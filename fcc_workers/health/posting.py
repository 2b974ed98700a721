"""What alerts and events share: each waits in a table until its receiver has taken it, at least once.

Both tables have the columns `due_at`, `attempts` and `detail`. A background task reads the rows that are due,
posts them outside any transaction, and then marks them as sent or backs off.
"""

from collections.abc import Awaitable, Mapping
from datetime import datetime, timedelta

import httpx
from sqlalchemy import ColumnElement, Connection, Table, update

from fcc_workers import db, outbound
from fcc_workers.engine.failures import doubled
from fcc_workers.health.problem import CLOCK_TOLERANCE

POST_SECONDS = 10
SENDING_SECONDS = 10  # A task begins no post after this long, and leaves the rest to the next task.
MAX_BACK_OFF_SECONDS = 30


def is_due(table: Table, now: datetime) -> ColumnElement[bool]:
    """Build the condition that a row is to be sent now. No row waits for a time that a wrong clock set."""
    return (table.c.due_at <= now) | (table.c.due_at > now + CLOCK_TOLERANCE)


def back_off(tx: Connection, table: Table, which: ColumnElement[bool], failure: str) -> None:
    """Record why these rows were not delivered. Their wait doubles with each attempt."""
    attempts = table.c.attempts + 1
    later = db.now(tx) + doubled(timedelta(seconds=1), attempts, at_most=MAX_BACK_OFF_SECONDS)
    unsent = update(table).where(which, table.c.due_at.is_not(None))
    tx.execute(unsent.values(due_at=later, attempts=attempts, detail=failure))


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

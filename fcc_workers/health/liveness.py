"""Whether the system itself is at work: its two servers answer, and a tick gets through every queue."""

import time
from datetime import datetime
from typing import NamedTuple

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from sqlalchemy import Connection, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from fcc_models.notices import Notice, notice
from fcc_models.tables import history, ticks
from fcc_workers import db, disk
from fcc_workers.settings import SettingError, settings
from fcc_workers.tick_table import BACKGROUND, OVERDUE_SECONDS, tick_plans

REDIS_SECONDS = 2
_WATCHING_SINCE = time.monotonic()


class TickAge(NamedTuple):
    age: float  # Seconds since the tick last committed.
    interval: float
    queue: str


def tick_ages(tx: Connection, now: datetime) -> dict[str, TickAge]:
    """Return each tick's age by its name.

    A tick that has never committed counts as having done so when this process started, or when the first
    campaign was created if that is earlier. So a new installation gets a minute to start its workers, and a
    short-lived command such as `fcc problems` still notices a worker that was never started.
    """
    # abs(), because a commit that a wrong clock dated an hour ahead proves no more than one an hour ago.
    ages = {name: abs((now - at).total_seconds()) for name, at in tx.execute(select(ticks))}
    plans = tick_plans()
    first_created_at = tx.scalar(select(history.c.at).order_by(*history.primary_key).limit(1)) or now
    never = max(time.monotonic() - _WATCHING_SINCE, (now - first_created_at).total_seconds())
    return {
        name: TickAge(ages.get(name, never), plan.every_seconds, plan.queue) for name, plan in plans.items()
    }


def overdue(tx: Connection, now: datetime) -> dict[str, Notice]:
    """Describe each tick that is a minute late, by its name. An idle `fcc.background` counts as one tick."""
    ages = tick_ages(tx, now)
    late = {
        name: notice("tick_overdue", tick=name, age=duration(age), queue=queue)
        for name, (age, interval, queue) in ages.items()
        if age > interval + OVERDUE_SECONDS
    }
    background = {name: tick.age for name, tick in ages.items() if tick.queue == BACKGROUND}
    if late.keys() & background and (idle := min(background.values())) > OVERDUE_SECONDS:
        late = {name: said for name, said in late.items() if name not in background}
        late["background"] = notice("background_unserved", age=duration(idle))
    return late


def redis_reason() -> str | None:
    """Say so if Redis does not answer. The words name no address or user, as /healthz is open to all."""
    limits = {"socket_timeout": REDIS_SECONDS, "socket_connect_timeout": REDIS_SECONDS}
    try:
        url = settings().require("broker_url")
        with redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), **limits) as client:
            client.ping()
    except (redis.RedisError, SettingError, ValueError) as error:
        if "No space left on device" in str(error):
            return "Redis (FCC_BROKER_URL) cannot write, because its disk is full."
        return "Redis (FCC_BROKER_URL) is unreachable."
    return None


def reasons() -> list[str]:
    """Return the reasons for which /healthz answers 503, or none while all is well."""
    try:
        with db.transaction() as tx:
            tx.exec_driver_sql("SET LOCAL statement_timeout = '3s'")
            found = [late.words() for late in overdue(tx, db.now(tx)).values()]
    except (DBAPIError, SettingError) as error:
        down = isinstance(error, SettingError) or db.is_outage(error)
        state = "is unreachable" if down else "cannot be read: `fcc check` says why"
        trouble = db.schema_trouble(error)
        found = [f"FCC_DATABASE_URL: {trouble}." if trouble else f"PostgreSQL (FCC_DATABASE_URL) {state}."]
    except PoolTimeout:
        found = ["PostgreSQL (FCC_DATABASE_URL) is slow: all our connections to it are busy."]
    full = "The disk of FCC_DATA_DIR is full." if disk.is_full() else None
    return [*filter(None, [full, redis_reason()]), *found]


def duration(seconds: float) -> str:
    """Put a length of time in words, such as "3 minutes"."""
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} seconds"

"""Whether the system itself is at work: its two servers answer, and every tick commits."""

import time
from datetime import datetime
from typing import NamedTuple

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from sqlalchemy import Connection, select
from sqlalchemy.exc import DBAPIError

from fcc_models.tables import ticks
from fcc_workers import db
from fcc_workers.settings import SettingError, settings

OVERDUE_SECONDS = 60
REDIS_SECONDS = 2
_WATCHING_SINCE = time.monotonic()


class Pulse(NamedTuple):
    age: float  # Seconds since the tick last committed.
    interval: float


def pulses(tx: Connection, now: datetime) -> dict[str, Pulse]:
    """A tick that has never committed is as old as this process, so a new installation has its minute."""
    ages = {name: max(0, (now - at).total_seconds()) for name, at in tx.execute(select(ticks))}
    chosen = settings()
    intervals = dict.fromkeys(["schedule", "reactivation", "watchdog", "outbox"], chosen.tick_seconds)
    intervals |= dict.fromkeys(["retention", "alerts"], chosen.slow_tick_seconds)
    if chosen.acs != "webhook" and (chosen.acs or "probe" in ages):  # `fcc serve` runs without FCC_ACS too.
        intervals["probe"] = min(chosen.tick_seconds, 1)
    never = time.monotonic() - _WATCHING_SINCE
    return {name: Pulse(ages.get(name, never), interval) for name, interval in intervals.items()}


def overdue(tx: Connection, now: datetime) -> list[str]:
    queues = {"watchdog": "fcc.reports", "probe": "fcc.probes"}
    return [
        f"The {name} tick has not committed for {duration(age)}:"
        f" look at beat and the worker for {queues.get(name, 'fcc.ticks')}."
        for name, (age, interval) in pulses(tx, now).items()
        if age > interval + OVERDUE_SECONDS
    ]


def redis_reason() -> str | None:
    """Like every reason, it names no address or user, because /healthz is open to all."""
    limits = {"socket_timeout": REDIS_SECONDS, "socket_connect_timeout": REDIS_SECONDS}
    try:
        url = settings().require("broker_url")
        with redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), **limits) as client:
            client.ping()
    except (redis.RedisError, SettingError, ValueError):
        return "Redis (FCC_BROKER_URL) is unreachable."
    return None


def reasons() -> list[str]:
    """Why /healthz answers 503. There are none while all is well."""
    try:
        with db.transaction() as tx:
            tx.exec_driver_sql("SET LOCAL statement_timeout = '3s'")
            found = overdue(tx, db.now(tx))
    except (DBAPIError, SettingError) as error:
        down = isinstance(error, SettingError) or db.is_outage(error)
        state = "is unreachable" if down else "cannot be read: `fcc check` says why"
        found = [f"PostgreSQL (FCC_DATABASE_URL) {state}."]
    return [*filter(None, [redis_reason()]), *found]


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} seconds"

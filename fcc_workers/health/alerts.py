"""Turn problems into alerts. Each is stored once for every destination, and then sent."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from hashlib import sha256

from sqlalchemy import Connection, delete, select, update

from fcc_models.tables import alerts, ongoing_problems
from fcc_workers import db
from fcc_workers.bulk import any_of, batch, insert_all
from fcc_workers.compliance.coverage import coverage
from fcc_workers.health import posting
from fcc_workers.health.destinations import Alert, Attempt, destinations
from fcc_workers.health.problem import CLOCK_TOLERANCE, Kind, Problem, settled
from fcc_workers.health.problems import problems

log = logging.getLogger(__name__)

# A problem of these kinds is alerted each time that it comes back, once it has lasted as long as is given
# here. The wait keeps quiet about what heals by itself, such as late ticks just after a restart.
RECURRING: dict[Kind, timedelta] = {
    "tick_overdue": timedelta(seconds=5),
    "command_waiting": timedelta(0),
    "acs_down": timedelta(0),
    "campaign_locked": timedelta(0),
    "failures": timedelta(seconds=25),
    "disk_low": timedelta(0),
    "backup_failed": timedelta(0),
    "backup_missing": timedelta(0),
    "dead_letters": timedelta(0),
    "alerts_waiting": timedelta(0),
    "events_waiting": timedelta(0),
}
# An alert may quote the ACS. In their full-width forms, these make no mention, link or markup in a chat.
_INERT = {ord(sign): ord(sign) + 0xFEE0 for sign in "<>@[]"} | {ord("`"): ord("'")}

_COLUMNS = [column.name for column in alerts.c if column.name not in ("attempts", "detail", "reached")]
_ADD_ALERTS = insert_all(alerts, _COLUMNS).on_conflict_do_nothing().returning(alerts.c.id)
_ADD_ONGOING = insert_all(ongoing_problems).on_conflict_do_nothing()


def store_new(tx: Connection, now: datetime) -> int:
    """Store an alert for each problem that has none yet, and return how many problems that was."""
    if not (names := list(destinations())):
        return 0  # Another worker may have destinations, so its alerts are left alone.
    found = problems(tx, now, coverage(tx, settled(now)))
    # An alert that was stored while the clock was wrongly ahead would count as sent when its problem is real.
    tx.execute(delete(alerts).where(alerts.c.created_at > now + CLOCK_TOLERANCE))
    rows = [
        {
            "id": sha256(key.encode()).hexdigest()[:32],
            "destination": name,
            "text": problem.text.translate(_INERT),
            "kind": problem.kind,
            "campaign": problem.campaign,
            "locations": problem.locations,
            "created_at": now,
            "due_at": now,
        }
        for key, problem in _to_alert(tx, now, found).items()
        for name in names
        if (problem.kind, problem.occasion) != ("alerts_waiting", name)
    ]
    return len(set(tx.scalars(_ADD_ALERTS, batch(rows))))


def _to_alert(tx: Connection, now: datetime, found: Sequence[Problem]) -> dict[str, Problem]:
    """Choose the problems that deserve an alert, each under a key. The same key is never alerted twice.

    A recurring problem's key includes when it began, which the table `ongoing_problems` remembers.
    """
    chosen = {f"{p.kind} {p.campaign} {p.occasion}": p for p in found if p.kind not in RECURRING}
    recurring = {f"{p.kind} {p.occasion}": p for p in found if p.kind in RECURRING}
    ended = ~any_of(ongoing_problems.c.key, recurring) | (ongoing_problems.c.since > now + CLOCK_TOLERANCE)
    tx.execute(delete(ongoing_problems).where(ended))
    tx.execute(_ADD_ONGOING, batch([{"key": key, "since": now} for key in sorted(recurring)]))
    for key, since in tx.execute(select(ongoing_problems).where(any_of(ongoing_problems.c.key, recurring))):
        if now - since >= RECURRING[recurring[key].kind]:
            chosen[f"{key} {since.timestamp()}"] = recurring[key]
    return chosen


def send_due() -> Counter[str]:
    """Send to all destinations side by side, so that a slow one holds up no other. Count the outcomes."""
    with ThreadPoolExecutor() as threads:
        return sum(threads.map(_send_to, destinations()), Counter())


def _send_to(destination: str) -> Counter[str]:
    """Send until no alert is due or one reaches nobody: a destination that is down gets one try."""
    send, deadline = destinations()[destination], time.monotonic() + posting.SENDING_SECONDS
    counts = Counter[str]()
    while time.monotonic() < deadline and (alert := _next_due(destination)):
        attempt = send(alert)
        db.retry_on_outage(partial(_record, destination=destination, alert=alert, attempt=attempt))
        counts["failed" if attempt.failure else "sent"] += 1
        if attempt.failure:
            log.warning(
                "An alert did not reach %s, and will be tried again: %s", destination, attempt.failure
            )
            if not attempt.reached:
                break
    return counts


def _next_due(destination: str) -> Alert | None:
    """Read the oldest due alert. Those that failed go last, so that they hold up no new one."""
    with db.transaction() as tx:
        due = select(*alerts.c[Alert._fields]).where(posting.is_due(alerts, db.now(tx)))
        due = due.filter_by(destination=destination).order_by(alerts.c.attempts > 0, alerts.c.due_at)
        row = tx.execute(due.limit(1)).first()
    return Alert(*row) if row else None


def _record(tx: Connection, destination: str, alert: Alert, attempt: Attempt) -> None:
    this_one = (alerts.c.id == alert.id) & (alerts.c.destination == destination)
    if attempt.failure:
        posting.back_off(tx, alerts, this_one, attempt.failure)
        tx.execute(update(alerts).where(this_one).values(reached=[*alert.reached, *attempt.reached]))
    else:
        tx.execute(update(alerts).where(this_one).values(due_at=None, detail=None))

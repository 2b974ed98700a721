"""Every tick and background task that beat sends: its queue, its interval, and how long it may wait."""

from typing import NamedTuple

from fcc_workers.settings import settings

OVERDUE_SECONDS = 60
BACKGROUND = "fcc.background"
# A worker for that queue has at least this many processes. An import, a preflight and a backup can each
# hold one for minutes, and the fourth keeps the alerts going.
BACKGROUND_PROCESSES = 4


class TickPlan(NamedTuple):
    task: str
    queue: str
    every_seconds: float
    expiry_seconds: float


def tick_plans() -> dict[str, TickPlan]:
    """Return the plans by the name under which each tick records its commits."""
    chosen = settings()
    fast, slow, expiry = chosen.tick_seconds, chosen.slow_tick_seconds, chosen.tick_expiry_seconds
    plans = {
        "schedule": TickPlan("fcc.tick.schedule", "fcc.ticks", fast, expiry),
        "reactivation": TickPlan("fcc.tick.reactivation", "fcc.ticks", fast, expiry),
        # It queues behind the reports sent before it, so that our own backlog fails no healthy activation.
        "watchdog": TickPlan("fcc.tick.watchdog", "fcc.reports", fast, expiry),
        "outbox": TickPlan("fcc.tick.outbox", "fcc.ticks", fast, expiry),
        "retention": TickPlan("fcc.tick.retention", "fcc.ticks", slow, expiry),
        "probe": TickPlan("fcc.probe", "fcc.probes", min(fast, 1), expiry),
        # These two only prove that their queues are served. They may wait longer, behind real work.
        "control": TickPlan("fcc.tick.control", "fcc.control", slow, OVERDUE_SECONDS),
        "acs": TickPlan("fcc.tick.acs", "fcc.acs", slow, OVERDUE_SECONDS),
    }
    # The functions of tasks/background.py, by name, with their intervals.
    background = {
        "alerts": slow,
        "statuses": slow,
        "backups": 2 * slow,
        "imports": 2 * fast,
        "preflights": 2 * fast,
    }
    if chosen.events_url:
        background["events"] = fast
    for name, seconds in background.items():
        plans[name] = TickPlan(f"{BACKGROUND}.{name}", BACKGROUND, seconds, OVERDUE_SECONDS)
    return plans

"""What beat emits: plain intervals only. When a campaign is due is PostgreSQL's business, not beat's."""

from fcc_workers.settings import settings

_tick = settings().tick_seconds

_EVERY_SECONDS = {
    "fcc.tick.schedule": _tick,
    "fcc.tick.reactivation": _tick,
    "fcc.tick.watchdog": _tick,
    "fcc.tick.outbox": _tick,
    "fcc.tick.retention": settings().slow_tick_seconds,
    "fcc.tick.alerts": settings().slow_tick_seconds,
}
if settings().acs != "webhook":  # A webhook ACS measures for itself.
    _EVERY_SECONDS["fcc.probe"] = min(_tick, 1)

beat_schedule = {
    task: {"task": task, "schedule": seconds, "options": {"expires": settings().tick_expiry_seconds}}
    for task, seconds in _EVERY_SECONDS.items()
}

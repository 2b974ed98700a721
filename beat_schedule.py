"""What beat sends: plain intervals only. PostgreSQL, not beat, knows when a campaign is due."""

from fcc_workers.tick_table import tick_plans

beat_schedule = {
    plan.task: {
        "task": plan.task,
        "schedule": plan.every_seconds,
        "options": {"expires": plan.expiry_seconds},
    }
    for plan in tick_plans().values()
}

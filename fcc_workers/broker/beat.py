"""Beat's scheduler."""

import time
from typing import Any

from celery.beat import Scheduler


class IntervalScheduler(Scheduler):
    """Sends each entry at its interval by the monotonic clock.

    Celery's schedulers go by the time of day, and so send nothing for an hour when the clock is set back an
    hour. This one keeps nothing on disk or in Redis, so there is no file to corrupt and no lock to lose.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._due_at: dict[str, float] = {}
        super().__init__(*args, **kwargs)

    def tick(self, *_: Any, **__: Any) -> float:
        """Send the entries that are due, and return the seconds until the next one is."""
        for name, entry in self.schedule.items():
            if self._due_at.get(name, 0) <= time.monotonic():
                self._due_at[name] = time.monotonic() + self.app.conf.beat_schedule[name]["schedule"]
                self.apply_entry(entry, producer=self.producer)
        return min(self._due_at.values()) - time.monotonic()

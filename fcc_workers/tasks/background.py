"""Every task on `fcc.background`: the work that is too slow for a tick.

To add one, write a function here, and give its name an interval in tick_table.py. It returns counts, and
shows in Flower when one of them is not zero.
"""

from collections.abc import Callable

from fcc_workers import db
from fcc_workers.backup.automatic import back_up_if_due
from fcc_workers.celery import app
from fcc_workers.engine import ticks
from fcc_workers.health import alerts as alerting
from fcc_workers.health import events as activation_events
from fcc_workers.health import statuses as quarter_statuses
from fcc_workers.leases import Lease, lease
from fcc_workers.services import job_runner
from fcc_workers.settings import settings
from fcc_workers.tasks.base import Tick

MINUTE, HOUR = 60, 3600
Work = Callable[[Lease], dict[str, int]]


def background(time_limit: int) -> Callable[[Work], Work]:
    """Make a function a task that never runs twice at once. It is killed after `time_limit` seconds."""

    def register(work: Work) -> Work:
        name = work.__name__

        @app.task(name=f"fcc.background.{name}", base=Tick, time_limit=time_limit)
        def run_unless_running() -> dict[str, int]:
            with lease(name, time_limit) as held:
                counts = work(held) if held else {}
            with db.transaction() as tx:
                ticks.mark(tx, name, db.now(tx))
            return counts

        return work

    return register


@background(time_limit=2 * MINUTE)
def alerts(_: Lease) -> dict[str, int]:
    """Store an alert for each new problem, and send those that are due."""
    with db.transaction() as tx:
        new = alerting.store_new(tx, db.now(tx))
    return {"new": new, **alerting.send_due()}


@background(time_limit=MINUTE)
def events(_: Lease) -> dict[str, int]:
    """Post the ends of activations to FCC_EVENTS_URL."""
    return activation_events.send_due()


@background(time_limit=10 * MINUTE)
def statuses(_: Lease) -> dict[str, int]:
    """Renew the stored statuses that are out of date. Each run may use only a share of its interval."""
    seconds = quarter_statuses.SHARE_OF_TIME * settings().slow_tick_seconds
    # A run has time for fewer than 1,000. Listing all of a large backlog would take hundreds of megabytes.
    return {"renewed": quarter_statuses.renew_due(seconds, most=1000)}


# These three can hold a process for minutes. BACKGROUND_PROCESSES in tick_table.py leaves room beside them.


@background(time_limit=6 * HOUR)
def imports(held: Lease) -> dict[str, int]:
    """Import the next archive that was uploaded."""
    return job_runner.run_next("archive", held)


@background(time_limit=6 * HOUR)
def preflights(held: Lease) -> dict[str, int]:
    """Run the next preflight that was asked for over HTTP or on a page."""
    return job_runner.run_next("preflight", held)


@background(time_limit=6 * HOUR)
def backups(_: Lease) -> dict[str, int]:
    """Back up, if a test evening has ended or a quarter was certified since the last backup."""
    return {"made": int(back_up_if_due())}

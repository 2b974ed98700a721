"""What a tick that finds nothing costs, on an empty database and on one with a long past."""

import time
from datetime import timedelta
from statistics import median

from benchmarks.engine import system
from benchmarks.engine.ours import Figures
from benchmarks.engine.rig import Rig
from fcc_workers import db
from fcc_workers.engine.passes import outbox, reactivation, schedule, watchdog

CAMPAIGNS = 100_000
# Ten finished activations for each campaign, with the command that started each.
PAST = """
    INSERT INTO activations (id, campaign_id, revision, state, command_seq, starts_at, ends_at, finished_at)
    SELECT md5(id || '-' || n), id, 1, 'COMPLETED', n, at - interval '6 hours', at, at
    FROM campaigns, generate_series(1, 10) AS n,
        LATERAL (SELECT now() - (11 - n) * interval '1 day') AS t(at);
    INSERT INTO commands (campaign_id, seq, activation_id, type, created_at, due_at, outcome, done_at)
    SELECT campaign_id, command_seq, id, 'ACTIVATE', starts_at, starts_at, 'accepted', starts_at
    FROM activations;
    UPDATE campaigns SET command_seq = 10
"""


def idle_tick(rig: Rig) -> Figures:
    system.empty(rig)
    empty = _milliseconds(rig)
    names = system.create("waiting", CAMPAIGNS)
    with db.transaction(long=True) as tx:
        tx.exec_driver_sql(PAST)
    system.schedule(names, wait=timedelta(days=1))
    return {"Idle tick, empty database, ms": empty, "Idle tick, long past, ms": _milliseconds(rig)}


def _milliseconds(rig: Rig) -> float:
    """The mean of the four ticks, each with its commit."""
    from fcc_workers.tasks import runner  # Which reads the settings, so only once they name the rig.

    rig.settle()
    passes, took = [one.PASS for one in (schedule, reactivation, watchdog, outbox)], []
    for _ in range(300):
        began = time.monotonic()
        assert not any(runner.run(work)["claimed"] for work in passes)
        took.append(1000 * (time.monotonic() - began) / len(passes))
    return median(took)

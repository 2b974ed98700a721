"""Times each page and /metrics, with 10,000 campaigns and a full week of results in the database.

    uv run python -m benchmarks.pages

The server is a process of its own, on throw-away servers. Its clock stands in the week's last minute. The
pages are timed twice: with the other campaigns waiting for a later week, and with all of them running.
"""

import math
import os
import statistics
from datetime import datetime, timedelta
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from sqlalchemy import text

from benchmarks.engine.system import definition
from fcc_models.api.campaigns import Activate
from fcc_models.machines.campaign import Event
from fcc_models.tables import campaigns
from fcc_workers import db
from fcc_workers.engine import definitions, ingest, locking, requests
from fcc_workers.engine.transitions import Transitions
from fcc_workers.health.statuses import renew_due
from fcc_workers.local import servers
from fcc_workers.local.ports import free_port
from fcc_workers.settings import settings
from tests.support.actor import TESTER

CAMPAIGNS, LOCATIONS, REPEATS = 10_000, 50, 21
OPENS = datetime.fromisoformat("2027-01-11T18:00:00-06:00")
NOW = OPENS + timedelta(days=6, minutes=359, seconds=50)
PATHS = [
    "/",
    "/?q=other-9&page=20",
    "/standing",
    "/campaign?name=week",
    "/campaign/verdict?name=week",
    "/failures",
    "/dead-letters",
    "/metrics",
]

# In order of time, as they would arrive.
RESULTS = text("""
    INSERT INTO results (campaign_id, location_id, kind, started_at, activation_id, revision, status,
                         ended_at, bytes, latency_ms, packets_sent, packets_received, simulated)
    SELECT a.campaign_id, location_id, kind, at, a.id, 1, 'ok', at + interval '15 s',
           mbps * 15e6 / 8 * (0.75 + 0.35 * random()), 10 + 92 * random(), 1, 1, false
    FROM activations a JOIN locations USING (campaign_id),
         (VALUES ('download', 60, 25), ('upload', 60, 3), ('latency', 1, NULL)) AS k (kind, every, mbps),
         generate_series(a.starts_at + interval '5 s', a.ends_at, every * interval '1 minute') AS at
    ORDER BY at
""")
FAILURES = text("""
    INSERT INTO failures
    SELECT id, 'command', 'ValueError', repeat('A line of its stack trace\n', 100), 1, :now, :now
    FROM campaigns WHERE name <> 'week' LIMIT 1000
""")


def set_clock(now: datetime) -> None:
    db.now = lambda tx: now


def fill() -> None:
    with db.transaction(long=True) as tx:
        set_clock(OPENS)
        definitions.create(tx, [definition("week", LOCATIONS, schedule={"week_of": "2027-01-11"})], TESTER)
        for day in range(7):
            set_clock(OPENS + timedelta(days=day))
            requests.activate(tx, Activate(campaign="week"), TESTER)
            if day < 6:
                set_clock(OPENS + timedelta(days=day, hours=6))
                running = tx.scalar(text("SELECT id FROM activations WHERE state = 'DISPATCHING'"))
                ingest.ingest(tx, [{"type": "completed", "activation_id": running}], "benchmark")
        tx.execute(text("DELETE FROM events"))
        tx.execute(text("DELETE FROM activations WHERE state = 'STOPPED'"))  # The superseded ones.
        assert tx.execute(RESULTS).rowcount == LOCATIONS * (2520 + 2 * 42)
        others = [definition(f"other-{n}", schedule={"week_of": "2027-02-01"}) for n in range(1, CAMPAIGNS)]
        definitions.create(tx, others, TESTER)
        tx.execute(FAILURES, {"now": NOW})
        ingest.ingest(tx, [{"type": "unknown", "number": n} for n in range(1000)], "benchmark")


def activate_the_others(*, at_once: bool) -> None:
    """Do in bulk what `fcc activate` does, with or without `--now`."""
    now = NOW - timedelta(minutes=5)
    with db.transaction(long=True) as tx, Transitions(tx, now, "benchmark") as move:
        for campaign in locking.lock(tx, campaigns.c.name != "week").values():
            if at_once:
                move.campaign(campaign, Event.ACTIVATE_IMMEDIATELY, campaign.timetable.span_at(now))
            else:
                move.campaign(campaign, Event.ACTIVATE_SCHEDULED, campaign.timetable.window_after(now))
    with db.engine().connect() as connection:
        connection.connection.driver_connection.reply_seconds = db.LONG_REPLY_SECONDS
        connection.execute(text("VACUUM ANALYZE"))  # As autovacuum would have, during the week.


def serve() -> None:
    from fcc_workers.web import server

    set_clock(NOW)
    server.serve()


def median_ms(client: httpx.Client, path: str) -> float:
    return 1000 * statistics.median(
        client.get(path).raise_for_status().elapsed.total_seconds() for _ in range(REPEATS)
    )


def main() -> None:
    with (
        TemporaryDirectory() as folder,
        servers.postgres(Path(folder)) as postgres,
        servers.valkey(Path(folder)) as valkey,
    ):
        port, token = free_port(), os.urandom(16).hex()
        os.environ.update(FCC_DATABASE_URL=postgres.url, FCC_BROKER_URL=valkey.url, FCC_DATA_DIR=folder)
        os.environ.update(FCC_LISTEN="127.0.0.1", FCC_HTTP_PORT=str(port), FCC_API_TOKEN=token)
        settings.cache_clear()
        db.migrate()
        get_context("spawn").Process(target=serve, daemon=True).start()
        fill()
        headers, columns = {"Authorization": f"Bearer {token}"}, []
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60) as client:
            for at_once in (False, True):
                activate_the_others(at_once=at_once)
                renew_due(math.inf)
                columns.append([median_ms(client, path) for path in PATHS])
    print("| Path | One running, ms | All running, ms |\n|---|---|---|")
    for path, one, every in zip(PATHS, *columns, strict=True):
        print(f"| `{path}` | {one:.0f} | {every:.0f} |")
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()

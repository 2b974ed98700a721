"""Builds a carrier's past: the engine runs each evening by a clock that we set, and SQL makes its results.

Carriers work in two ways, and every other obligation takes each: one campaign that is updated for each
quarter, or a new campaign for each quarter. All test in the same week, so their results lie mixed on disk.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from unittest.mock import patch

from sqlalchemy import Constraint, text
from sqlalchemy.schema import AddConstraint, CreateIndex, DropConstraint, DropIndex

from benchmarks.engine.system import definition
from fcc_models.definition import Definition
from fcc_models.quarter import Quarter, at_hour
from fcc_models.tables import results
from fcc_workers import db
from fcc_workers.engine import definitions
from tests.support.actor import TESTER
from tests.support.world import World

LAST, LOCATIONS, TIMEZONE = Quarter(2025, 4), 50, "America/Chicago"

# In order of time, as they would arrive. Three in 1,000 meet cross-talk, and one fails.
_TONIGHT = text("""
    INSERT INTO results (campaign_id, location_id, kind, started_at, activation_id, revision, simulated,
                         status, target, ended_at, bytes, latency_ms, packets_sent, packets_received, cause)
    SELECT campaign_id, location_id, kind, at, id, revision, false,
           CASE WHEN luck < 0.001 THEN 'failed' WHEN luck < 0.004 THEN 'crosstalk' ELSE 'ok' END,
           'speed.example.net', CASE WHEN mbps > 0 THEN at + interval '15 s' END,
           mbps * 15e6::float8 / 8 * (0.75 + 0.35 * luck), packets * (10 + 92 * luck), packets, packets,
           CASE WHEN luck < 0.001 THEN 'offline' END
    FROM (
        SELECT campaign_id, location_id, kind, a.id, revision, mbps, packets, random() AS luck,
               slot + (40000 * random())::int * interval '1 ms' AS at
        FROM activations a JOIN locations USING (campaign_id, revision),
             (VALUES ('download', 60, 25, NULL), ('upload', 60, 3, NULL), ('latency', 1, NULL, 1))
                 AS k (kind, every, mbps, packets),
             generate_series(starts_at, ends_at - interval '1 s', every * interval '1 minute') AS slot
        WHERE state = 'DISPATCHING' ORDER BY at
    ) AS tests
""")


def study_area(obligation: int) -> str:
    return str(411000 + obligation)


def location_id(obligation: int, number: int) -> str:
    return str(1_000_000 + 1000 * obligation + number)


def campaign_name(obligation: int, quarter: Quarter) -> str:
    return f"area-{obligation}-{quarter}" if obligation % 2 else f"area-{obligation}"


def evening_start(quarter: Quarter, day: int) -> datetime:
    return at_hour(quarter.first_day + timedelta(days=14 + day), 18, TIMEZONE)


def build(obligations: int, quarters: int) -> None:
    """Fill the empty database that FCC_DATABASE_URL names, up to the quarter LAST."""
    db.migrate()
    world = World()
    every = [each for year in range(LAST.year - quarters, LAST.year + 1) for each in Quarter.all_of(year)]
    with patch.object(db, "now", lambda tx: world.now), without_indexes():
        for quarter in every[-quarters:]:
            print(f"Building {quarter}", flush=True)
            _run_week(world, obligations, quarter, first=quarter == every[-quarters])
    vacuum()


@contextmanager
def without_indexes() -> Iterator[None]:
    """Take the indexes and keys off `results` for the block, as loading is many times quicker without."""
    with db.long_transaction() as tx:
        for change in [*map(DropConstraint, _keys()), *map(DropIndex, results.indexes)]:
            tx.execute(change)
    yield
    for change in [*map(AddConstraint, _keys()), *map(CreateIndex, results.indexes)]:
        print(f"Indexing: {change.element.name}", flush=True)
        with db.long_transaction() as tx:
            tx.exec_driver_sql("SET LOCAL maintenance_work_mem = '1GB'")
            tx.execute(change)


def vacuum(what: str = "") -> None:
    """Do what autovacuum would have done in the meantime."""
    with db.engine().connect() as connection:
        connection.connection.driver_connection.reply_seconds = db.LONG_REPLY_SECONDS
        connection.execute(text(f"VACUUM ANALYZE {what}"))


def _keys() -> list[Constraint]:
    return [results.primary_key, *results.foreign_key_constraints]


def _run_week(world: World, obligations: int, quarter: Quarter, *, first: bool) -> None:
    world.now = evening_start(quarter, -7)
    for obligation in range(obligations):
        wanted = _definition(obligation, quarter)
        write = definitions.create if first or obligation % 2 else definitions.update
        assert world.do(write, [wanted], TESTER)["ok"]
        assert world.ask("activate", wanted.name)["ok"]
    for day in range(7):
        world.now = evening_start(quarter, day)
        world.tick("reactivation" if day else "schedule")
        assert len(world.deliver()) == obligations
        with db.long_transaction() as tx:
            tx.exec_driver_sql("SET LOCAL work_mem = '100MB'")
            assert tx.execute(_TONIGHT).rowcount == obligations * LOCATIONS * 372
        running = [id for (id,) in world.sql("SELECT id FROM activations WHERE state = 'DISPATCHING'")]
        for report in ("started", "completed"):
            world.ingest(*({"type": report, "activation_id": id} for id in running))
            world.wait(6 * 3600)


def _definition(obligation: int, quarter: Quarter) -> Definition:
    ids = [location_id(obligation, number) for number in range(LOCATIONS)]
    keys = definition(campaign_name(obligation, quarter)).model_dump(include={"name", "targets"})
    return Definition.model_validate(
        {
            **keys,
            "timezone": TIMEZONE,
            "download_mbps": 25,
            "upload_mbps": 3,
            "study_area": study_area(obligation),
            "schedule": {"week_of": str(quarter.first_day + timedelta(days=14))},
            "locations": [{"location_id": id, "subscriber_id": f"S{id}", "device": f"SN{id}"} for id in ids],
        }
    )

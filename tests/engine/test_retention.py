from datetime import timedelta

from fcc_models.tables import metadata
from fcc_workers import db
from fcc_workers.engine.passes import retention
from tests.support.world import result

DAY = 86400


def prune(world, limit=500):
    return {table: rows for table, rows in world.do(retention.prune, world.now, limit).items() if rows}


def sizes(world):
    return {table: world.sql(f"SELECT count(*) FROM {table}")[0][0] for table in metadata.tables}


def finished(world):
    """An activation that was measured, then stopped."""
    activation = world.running()
    world.ingest(result(activation), "nonsense")
    world.ask("stop", request_id="first")
    world.deliver()
    world.report("stopped")
    return activation


def test_finished_work_goes_after_its_age_and_evidence_never(world):
    activation = finished(world)
    world.sql(f"INSERT INTO probed_activations (id, seq) VALUES ('{activation}', 2)")
    world.sql(f"INSERT INTO alerts (id, kind, text, created_at) VALUES ('a', 'a', 'a', '{world.now}')")
    before = sizes(world)
    world.wait(100 * DAY)
    assert prune(world) == {}
    world.wait(1)
    gone = {"commands": 2, "probed_activations": 1, "requests": 1, "alerts": 1, "events": 1}
    assert prune(world) == gone
    assert sizes(world) == before | dict.fromkeys(gone, 0)
    assert min(before[table] for table in ("results", "revisions", "history", "dead_letters")) > 0

    world.ask("activate")
    assert world.deliver() == [("ACTIVATE", 3)]


def test_a_batch_is_bounded_and_passes_over_locked_rows(world, configure):
    configure(retention_days=2)
    world.create()
    for number in range(4):
        world.wait(1)
        world.ask("pause", request_id=str(number))
    world.wait(3 * DAY)
    with db.transaction() as other:
        other.exec_driver_sql("SELECT FROM requests WHERE request_id = '0' FOR UPDATE")
        assert prune(world, limit=2) == {"requests": 2}
    assert world.sql("SELECT request_id FROM requests ORDER BY 1") == [("0",), ("3",)]


def test_an_expired_activate_stays_for_the_stop_that_it_is_to_take_along(world):
    world.create()
    world.ask("activate")
    world.now += timedelta(hours=6)
    assert world.deliver() == []
    world.ask("stop")
    world.wait(200 * DAY)  # Switched off.
    assert prune(world) == {}
    world.tick("watchdog")
    world.wait(200 * DAY)
    assert prune(world) == {"events": 1}
    world.deliver()
    assert world.commands() == [("ACTIVATE", 1, "expired"), ("STOP", 2, "expired")]
    assert prune(world) == {"commands": 1}

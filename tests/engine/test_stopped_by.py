"""History says whether a request or an update stopped a campaign."""

from fcc_workers import db
from tests.support.campaigns import sql
from tests.support.world import WEEK

STOPS = "SELECT stopped_by FROM history ORDER BY id"


def test_an_update_that_moves_the_week_is_no_deliberate_stop(world):
    world.create(schedule=WEEK)
    world.ask("activate")
    world.update(schedule={"week_of": "2027-01-18"})
    world.ask("stop")
    assert [who for (who,) in world.sql(STOPS) if who] == ["update", "request"]


def test_the_migration_fills_it_in_for_stored_rows(create_database, configure):
    configure(database_url=(url := create_database()))
    with db.transaction(any_schema=True) as tx:
        db.upgrade(tx, "0003")
        tx.exec_driver_sql("""
            INSERT INTO campaigns (name, state, revision, timetable) VALUES ('kansas', 'NOT_ACTIVE', 1, '{}');
            INSERT INTO history (campaign_id, at, to_state, cause, event, detail)
            SELECT 1, now(), 'NOT_ACTIVE', 'task', * FROM (
                VALUES ('STOP', NULL), ('STOP', 'the schedule changed'), ('PAUSE', NULL)) AS rows""")
    db.migrate()
    assert sql(url, STOPS) == [("request",), ("update",), (None,)]

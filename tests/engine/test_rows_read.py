"""Work on one campaign reads no whole table, so it takes no longer as other campaigns are added."""

from fcc_models.api.campaigns import Request
from fcc_models.machines.campaign import Event
from fcc_models.tables import campaigns
from fcc_workers.engine import commands, ingest, locking, requests
from fcc_workers.engine.transitions import Transitions
from tests.support.actor import TESTER
from tests.support.world import result

OTHERS = 1000
SCANNED = "SELECT relname, seq_tup_read FROM pg_stat_xact_user_tables"


def start_others(tx, now):
    with Transitions(tx, now, "test") as move:
        for campaign in locking.lock(tx, campaigns.c.name != "kansas").values():
            move.campaign(campaign, Event.ACTIVATE_IMMEDIATELY, campaign.timetable.span_at(now))


def tables_scanned(tx, work, *arguments):
    before = dict(tx.exec_driver_sql(SCANNED).all())
    work(tx, *arguments)
    return [table for table, rows in tx.exec_driver_sql(SCANNED) if rows - before[table] >= OTHERS]


def test_a_result_a_stop_and_its_answer_scan_no_table(world):
    activation = world.running()
    world.create(*(f"other-{number}" for number in range(OTHERS)))
    world.do(start_others, world.now)
    while world.deliver():
        pass
    world.sql("ANALYZE")

    assert world.do(tables_scanned, ingest.ingest, [result(activation)], "test") == []
    assert world.do(tables_scanned, requests.stop, Request(campaign="kansas"), TESTER) == []
    assert world.do(tables_scanned, commands.settle, world.lease(), {}) == []
    assert (
        world.do(tables_scanned, ingest.ingest, [{"type": "stopped", "activation_id": activation}], "test")
        == []
    )
    assert world.states() == ["NOT_ACTIVE", "STOPPED USER_STOP"]

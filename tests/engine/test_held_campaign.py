"""Another client keeps one campaign's row locked."""

from contextlib import contextmanager

import psycopg
import pytest

from tests.support.campaigns import definition
from tests.support.wait import wait_for
from tests.support.world import WEEK, at, result


@contextmanager
def holding(database, name):
    with psycopg.connect(database) as other:
        other.execute("SELECT FROM campaigns WHERE name = %s FOR UPDATE", [name])
        yield


def test_its_reports_wait_in_order_and_the_watchdog_waits_for_them(world, database):
    world.now = at(11)
    world.create("held", "free", schedule=WEEK)
    world.ask("activate", "held"), world.ask("activate", "free")
    world.deliver()
    held, free = (world.activation(campaign=name)["id"] for name in ("held", "free"))
    failed = {"type": "failed", "activation_id": held, "retry": False}
    with holding(database, "held"):
        assert world.ingest(result(held), {"type": "started", "activation_id": free})["accepted"] == 2
        world.ingest(failed, failed)
        assert world.tick("deferred").counts == {"applied": 0}
        assert (world.activation(campaign="held")["results"], world.states("free")) == (1, ["RUNNING"] * 2)
    world.wait(3600)
    assert world.tick("watchdog").next_tick == "deferred"
    assert world.states("held") == ["RUNNING", "DISPATCHING"]
    assert world.tick("deferred").counts == {"applied": 2}
    assert world.states("held") == ["SCHEDULED_FOR_REACTIVATION", "FAILED ACS_ERROR", "PLANNED"]
    assert world.status("held")["scheduled_at"] == "2027-01-13T00:00:00+00:00"
    assert world.tick("watchdog").next_tick is None


@pytest.mark.slow
def test_on_real_workers_only_that_campaign_waits(celery_worker, beat, celery_client, acs, database):
    celery_client.ok("create", definitions=[definition("held"), definition("free")])
    celery_client.ok("activate", campaign="held")
    activate = acs.wait_for("held", seq=1)
    with holding(database, "held"):
        stops = [celery_client.send("stop", campaign="held") for _ in range(6)]  # The worker has 4 processes.
        celery_client.report("completed", activate)
        celery_client.ok("activate", campaign="free")
        celery_client.report("completed", acs.wait_for("free", seq=1))
        celery_client.wait_for_state("free", "COMPLETED")
        assert {stop.state for stop in stops} == {"PENDING"}
    # Either a stop or the report comes first, and each of the others finds nothing left to stop.
    assert sum(stop.get(60).get("error") == "denied" for stop in stops) in (5, 6)
    wait_for(lambda: celery_client.ok("status", campaign="held")["activations"][0]["finished_at"])

"""The whole way: a request, real workers, the ACS, routers that move bytes, and the stored results."""

from collections import Counter

import pytest
from sqlalchemy import select

from fcc_models.tables import campaigns, results
from fcc_workers import db
from tests.support.genieacs.campaign import definition
from tests.support.genieacs.diagnostics import HEADER_BYTES
from tests.support.wait import wait_for

pytestmark = pytest.mark.usefixtures("celery_setup", "beat")


@pytest.fixture
def system_settings(genieacs):
    return {"acs": "genieacs", "acs_url": genieacs.url, "tick_seconds": 0.2}


def stored():
    ours = (campaigns.c.id == results.c.campaign_id) & (campaigns.c.name == "rig")
    with db.transaction() as tx:
        return tx.execute(select(results).join_from(results, campaigns, ours)).all()


@pytest.mark.slow
def test_a_campaign_measures_and_another_stops_in_mid_test(connect, celery_client):
    """One test for both, because starting the workers takes longer than either."""
    cadence = {"latency_every_seconds": 6, "speed_every_seconds": 12, "speed_test_seconds": 300}
    long = definition([router := connect()], cadence=cadence) | {"name": "long"}
    celery_client.ok("create", definitions=[long | {"rules": {"crosstalk_upload_kbps": 500}}])
    celery_client.ok("activate", campaign="long")
    check_both_data_models_and_why_slots_failed(connect, celery_client)
    check_stopped_is_said_only_once_the_test_is_aborted(router, celery_client)


def check_both_data_models_and_why_slots_failed(connect, celery_client):
    old, new, away, busy = routers = [connect("TR-098"), connect(), connect(), connect("TR-098")]
    away.offline, busy.subscriber_kbps = True, 5000
    given = definition(
        routers, cadence={"latency_every_seconds": 6, "speed_every_seconds": 12, "speed_test_seconds": 1}
    )
    # At this pace, our own sessions would count as a busy line.
    given["rules"] = {"crosstalk_download_kbps": 500, "crosstalk_upload_kbps": 500, "first_try_percent": 50}
    celery_client.ok("create", definitions=[given])
    celery_client.ok("activate", campaign="rig")
    wanted = {(r.serial, kind, "ok") for r in (old, new) for kind in ("download", "upload", "latency")}
    wanted |= {
        (busy.serial, "download", "crosstalk"),
        (busy.serial, "latency", "ok"),
        (away.serial, "latency", "offline"),
    }

    def outcome(row):
        return (
            row.location_id,
            row.kind,
            row.detail.partition(":")[0] if row.status == "failed" else row.status,
        )

    wait_for(lambda: wanted <= set(map(outcome, stored())), timeout=180, interval=0.3)
    measured = Counter((row.location_id, row.kind) for row in stored() if row.status == "ok")
    assert measured <= Counter((router.serial, run.kind) for router in routers for run in router.runs)
    assert {run.kind for run in busy.runs} == {"latency"}
    counted = {row.bytes for row in stored() if row.location_id == old.serial and row.bytes}
    seen = old.network.seen(old)
    assert seen[0].bytes == 250_000  # Later tests are sized by the line's measured speed.
    assert counted <= {test.bytes + HEADER_BYTES * (test.kind == "download") for test in seen}
    assert not any(row.simulated for row in stored())


def check_stopped_is_said_only_once_the_test_is_aborted(router, celery_client):
    [run] = wait_for(lambda: [run for run in router.runs if run.kind != "latency"], timeout=180)
    assert not run.aborted.is_set()
    celery_client.ok("stop", campaign="long")
    wait_for(lambda: celery_client.ok("status", campaign="long")["activations"][0]["state"] == "STOPPED")
    assert run.aborted.is_set()
    assert router.runs[-1] is run

"""How GenieACS surprises its clients. Run on the real one too, these keep the stand-in from drifting."""

from datetime import UTC, datetime, timedelta

import pytest

from fcc_workers.acs.genieacs import install
from fcc_workers.acs.genieacs.nbi import Record

PING = "Device.IP.Diagnostics.IPPing"
DOWNLOAD = "Device.IP.Diagnostics.DownloadDiagnostics"


def post(nbi, router, wake=True, **task):
    parameters = {"connection_request": "", "timeout": 10_000} if wake else {}
    return nbi.send("POST", "devices", router.id, "tasks", expect=(200, 202), params=parameters, json=task)


def set_values(nbi, router, *pairs, **options):
    return post(nbi, router, name="setParameterValues", parameterValues=pairs, **options)


def read(nbi, router, parent):
    post(nbi, router, name="provisions", provisions=[["fcc_read", True, f"{parent}.*"]])
    node = nbi.find("devices", Record, {"_id": router.id}, parent)[0].model_extra
    for name in parent.split("."):
        node = node[name]
    return node


def pending(nbi, router, collection="tasks"):
    return nbi.find(collection, Record, {"device": router.id})


@pytest.fixture
def router(router, nbi):
    nbi.send("POST", "devices", router.id, "tags", install.TAG)
    post(nbi, router, name="provisions", provisions=[["fcc_read", True, f"{PING}.*", f"{DOWNLOAD}.*"]])
    return router


def test_200_does_not_mean_that_anything_was_set(nbi, router):
    router.parameter("latency", "Timeout").value = 99
    past = (datetime.now(UTC) - timedelta(seconds=5)).isoformat()
    answers = [
        set_values(nbi, router, [f"{PING}.Timeout", 3], [f"{PING}.Nothing", 1], [f"{PING}.SuccessCount", 7]),
        set_values(nbi, router, [f"{PING}.Timeout", 5], expiry=past),
        post(nbi, router, name="provisions", provisions=[["no_such_script"]]),
    ]
    assert [answer.status_code for answer in answers] == [200, 200, 200]
    assert [router.parameter("latency", name).value for name in ("Timeout", "SuccessCount")] == [99, 0]


def test_a_second_requested_is_skipped_and_its_new_url_resets_the_device(nbi, router):
    router.hangs = True
    set_values(nbi, router, [f"{DOWNLOAD}.DiagnosticsState", "Requested"])
    set_values(nbi, router, [f"{DOWNLOAD}.DownloadURL", "new"], [f"{DOWNLOAD}.DiagnosticsState", "Requested"])
    assert (len(router.runs), router.parameter("download", "DiagnosticsState").value) == (1, "None")


def test_a_task_for_an_offline_device_gets_202_and_runs_on_its_return(nbi, router):
    router.offline = True
    assert set_values(nbi, router, [f"{PING}.Host", "late"]).status_code == 202
    assert len(pending(nbi, router)) == 1
    router.offline = False
    router.inform("1 BOOT").join()
    assert router.parameter("latency", "Host").value == "late"


def test_a_faulted_task_with_an_expiry_is_tried_in_every_session(nbi, router):
    router.faults_on = "refused"
    answer = set_values(nbi, router, [f"{PING}.Host", "refused"], expiry=60)
    assert (answer.status_code, answer.reason_phrase) == (202, "Task faulted")
    assert [fault.code for fault in pending(nbi, router, "faults")] == ["cwmp.9002"]
    router.faults_on = None
    router.inform("2 PERIODIC").join()
    assert router.parameter("latency", "Host").value == "refused"


def test_a_task_replaces_the_queued_one_with_its_unique_key(nbi, router):
    first, second = (
        set_values(nbi, router, [f"{PING}.Host", h], wake=False, uniqueKey="k").json() for h in "ab"
    )
    assert [task.id for task in pending(nbi, router)] == [second["_id"]]
    assert nbi.send("DELETE", "tasks", first["_id"], expect=(200, 404)).status_code == 404


def test_a_task_cannot_be_deleted_while_its_device_is_in_session(nbi, router):
    task = set_values(nbi, router, [f"{PING}.Host", "held"], wake=False).json()
    with router.held_in_session():
        assert nbi.send("DELETE", "tasks", task["_id"], expect=(200, 503)).status_code == 503


def test_microseconds_are_dropped_a_zone_is_assumed_and_long_numbers_are_text(nbi, router):
    router.parameter("download", "BOMTime").value = "2027-01-11T18:03:01.123456"
    router.counters_stuck_at = 2**40
    assert read(nbi, router, DOWNLOAD)["BOMTime"]["_value"] == "2027-01-11T18:03:01.123Z"
    assert read(nbi, router, "Device.IP.Interface.3.Stats")["BytesSent"]["_value"] == str(2**40)


def test_a_star_in_a_serial_is_a_wildcard(nbi, router):
    found = nbi.find("devices", Record, {"_deviceId._SerialNumber": f"{router.serial[:-2]}*"}, "_id")
    assert [device.id for device in found] == [router.id]

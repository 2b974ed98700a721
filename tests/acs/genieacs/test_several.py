"""Several GenieACSs, and a webhook, in one installation."""

import json
from collections import Counter
from contextlib import ExitStack
from datetime import datetime, timedelta

import pytest
import tomli_w

from fcc_workers.acs import named
from fcc_workers.acs.genieacs import install, preflight
from fcc_workers.acs.genieacs.nbi import Nbi
from tests.support.acs import RecordingAcs
from tests.support.campaigns import sql
from tests.support.genieacs import standin
from tests.support.genieacs.campaign import definition
from tests.support.genieacs.router import Router
from tests.support.wait import wait_for

CADENCE = {
    "window_seconds": 30,
    "latency_every_seconds": 10,
    "speed_every_seconds": 30,
    "speed_test_seconds": 1,
}
# At this pace, our own sessions would count as a busy line.
RULES = {"crosstalk_download_kbps": 500, "crosstalk_upload_kbps": 500}


@pytest.fixture
def twins(genieacs, connect, network, proxy, name_acss, acs):
    """A router of one serial number in each of `north` and `south`. `proxy` is the way to `troubled`."""
    with ExitStack() as stack:
        url, cwmp_url, _ = stack.enter_context(standin.stand_in())
        routers = [north := connect(), Router(cwmp_url, network, "TR-098", serial=north.serial)]
        routers[1].join(Nbi.at(url))
        (hung := RecordingAcs()).start()
        stack.callback(hung.stop)
        hung.answering.clear()
        genies = {"troubled": proxy.url, "north": genieacs.url, "south": url}
        name_acss(
            **{name: {"kind": "genieacs", "url": url, "token": "sesame"} for name, url in genies.items()},
            hook={"kind": "webhook", "url": acs.url},
            hung={"kind": "webhook", "url": hung.url},
        )
        yield routers


def campaign(twins, name, *acss):
    locations = [
        {"location_id": acs, "subscriber_id": acs, "device": twins[0].serial, "acs": acs} for acs in acss
    ]
    keys = {"name": name, "study_area": "411001", "acs": acss[0], "rules": RULES, "locations": locations}
    return definition(twins, cadence=CADENCE) | keys


@pytest.mark.slow
def test_install_and_preflight_reach_each_acs_and_name_the_one_that_fails(
    twins, proxy, database, fcc_in_process, tmp_path, monkeypatch
):
    fcc, proxy.trouble = fcc_in_process, "401"
    monkeypatch.setattr(preflight, "LEAST_READING_SECONDS", 0)
    monkeypatch.setattr(install, "CACHE_SECONDS", standin.CACHE_SECONDS + 0.05)
    failed = fcc("genieacs", "install")
    assert (failed.returncode, failed.stderr.startswith("fcc: the ACS troubled: ")) == (1, True)
    assert "Already installed" in fcc("genieacs", "install", "--acs", "south").stdout
    assert "the ACS hook is of the kind webhook" in fcc("genieacs", "install", "--acs", "hook").stderr

    (file := tmp_path / "c.toml").write_text(
        tomli_w.dumps(campaign(twins, "c", "south", "troubled", "north"))
    )
    assert fcc("create", file).returncode == 0
    checks = json.loads(fcc("preflight", "c", "--json").stdout)["locations"]
    assert [(check["acs"], check["data_model"]) for check in checks] == [
        ("south", "TR-098"),
        ("troubled", None),
        ("north", "TR-181"),
    ]
    assert checks[1]["problems"][0].startswith("ACS unreachable: the ACS troubled: ")


def reports_of_a_perfect_run(command):
    about = {"activation_id": command["activation_id"]}
    same = about | {"type": "result", "location_id": "hook", "status": "ok", "target": "127.0.0.1"}

    def at(seconds):
        return (datetime.fromisoformat(command["starts_at"]) + timedelta(seconds=seconds)).isoformat()

    ping = {"kind": "latency", "latency_ms": 20.0, "packets_sent": 1, "packets_received": 1}
    speed = {"started_at": at(2), "ended_at": at(3), "bytes": 250_000}
    return [
        *(same | ping | {"started_at": at(second)} for second in (1, 11, 21)),
        *(same | speed | {"kind": kind} for kind in ("download", "upload")),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("system_settings", [{}])  # The default intervals, and no ACS named `default`.
def test_one_obligation_is_measured_through_three_acss_while_two_others_hang(
    twins, proxy, acs, spawn, celery_client, database, fcc_in_process, tmp_path
):
    def fcc(*arguments):
        return json.loads(fcc_in_process(*arguments, "--json").stdout)

    fcc("genieacs", "install")
    proxy.trouble = "slow"
    spawn("beat", "ticks", "acs", "control", "reports", "probes")
    stuck = [campaign(twins, f"stuck-{n}", "hung") | {"study_area": "other"} for n in range(3)]
    ours = [campaign(twins, "routers", "north", "troubled", "south"), campaign(twins, "hooked", "hook")]
    celery_client.ok("create", definitions=stuck + ours)
    for each in stuck + ours:
        celery_client.ok("activate", campaign=each["name"])
    command = acs.wait_for("hooked", seq=1)
    celery_client.ok("report", reports=reports_of_a_perfect_run(command))
    of_others = "SELECT count(*) FROM results WHERE location_id <> 'troubled'"
    wait_for(lambda: sql(database, of_others) == [(15,)], timeout=120, interval=0.3)
    assert sql(database, "SELECT outcome, count(*) FROM commands GROUP BY 1 ORDER BY 1") == [
        ("accepted", 2),
        (None, 3),
    ]
    measured = Counter(
        row["acs"] for name in ("routers", "hooked") for row in fcc("results", name, "--status", "ok")
    )
    assert measured == {"north": 5, "south": 5, "hook": 5}
    assert [len(router.runs) for router in twins] == [5, 5]

    celery_client.ok("report", reports=[{"type": "completed", "activation_id": command["activation_id"]}])
    wait_for(lambda: sql(database, "SELECT count(*) FROM results WHERE location_id = 'troubled'") == [(5,)])
    exported = fcc("export", "--study-area", "411001", "--incomplete", "--out", str(tmp_path / "filing"))
    verdict = exported["verdict"]
    assert [verdict[kind]["tests"] for kind in ("download", "upload", "latency")] == [3, 3, 9]
    assert {lost["location_id"] for lost in verdict["lost_slots"]} == {"troubled"}
    filings = fcc("filings", "--study-area", "411001", "--quarter", exported["quarter"])
    assert {file["filing_id"] for file in filings} == {exported["filing_id"]}


def test_fcc_acs_url_alone_names_the_default_for_an_install(twins, configure, fcc_in_process):
    configure(acs=None, acs_url=named.require("south").url)
    installed = fcc_in_process("genieacs", "install", "--acs", "default")
    assert "Wrote presets/fcc_collect" in installed.stdout, installed.stderr

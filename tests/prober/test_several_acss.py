"""One prober drives several ACSs, each with its own devices and sessions."""

import threading

import pytest
from sqlalchemy import select

from fcc_models.tables import probed_devices
from fcc_workers import db
from fcc_workers.acs import registry
from fcc_workers.acs.simulated import Simulated
from fcc_workers.prober import identity
from fcc_workers.prober.driver import MIXED
from fcc_workers.prober.state import NamedGateway
from tests.support.lab import Routers, most_at_once


def sample(**devices_by_acs):
    return [
        {"location_id": f"{acs}-{device}", "subscriber_id": "S", "device": device, "acs": acs}
        for acs, devices in devices_by_acs.items()
        for device in devices
    ]


@pytest.fixture
def north(lab):
    lab.others["north"] = NamedGateway("north", Routers(lab), sessions=1)
    return lab.others["north"].gateway


def test_the_same_serial_in_two_acss_is_two_devices(lab, north):
    north.outcome = lambda run: None  # Its router never gives a result.
    command = lab.activate(locations=sample(default="a", north="a"))
    lab.run()
    assert lab.statuses(location_id="default-a") == ["ok"] * 5
    assert lab.statuses(location_id="north-a") == ["failed"] * 5
    assert (len(lab.routers.runs), lab.state(command)) == (5, "COMPLETED")


def test_an_acs_whose_sessions_are_all_held_takes_none_of_anothers(lab, north, configure):
    configure(acs_sessions=1)
    lab.response_seconds = lambda call: 14 if call.diagnostic.device in "xyz" else 0.5
    lab.activate(locations=sample(default="ab", north="xyz"))
    lab.run()
    assert lab.statuses(location_id="default-a") + lab.statuses(location_id="default-b") == ["ok"] * 10
    assert lab.most_sessions == 2
    assert "not tried: all of the ACS's sessions were in use" in {row.detail for row in lab.results()}


def test_a_test_servers_limit_spans_the_real_acss(lab, north, configure):
    configure(speed_tests_per_target=1)
    lab.activate(locations=sample(default="ab", north="ab"), window=300)
    lab.run()
    speed_tests = [run for run in lab.routers.runs + north.runs if run.diagnostic.kind != "latency"]
    assert (len(speed_tests), most_at_once(speed_tests)) == (8, 1)


def test_a_simulated_campaign_takes_no_place_on_a_real_test_server(lab, configure):
    configure(speed_tests_per_target=1)
    lab.others["sim"] = NamedGateway("sim", Simulated(), sessions=1)
    lab.others["sim"].gateway.counters = Routers(lab).counters
    lab.activate("made-up", locations=sample(sim=[f"fast-{n}" for n in range(20)]), window=60)
    lab.activate("real", window=60, test=5)
    lab.run()
    assert [(row.status, row.simulated) for row in lab.results(location_id="a")] == [("ok", False)] * 3
    assert all(row.simulated for row in lab.results(location_id="sim-fast-0"))


def test_an_activate_of_simulated_and_real_devices_is_refused(lab):
    lab.others["sim"] = NamedGateway("sim", Simulated(), sessions=1)
    command = lab.activate(locations=sample(default="a", sim="a"))
    assert lab.accept(command) == {command.id: MIXED}
    lab.run()
    assert lab.results() == []


def test_the_devices_of_a_removed_acs_say_so_and_carry_on_when_it_is_back(lab, north, name_acss):
    name_acss()
    lab.activate(locations=sample(default="a", north="a"))
    back, lab.others["north"] = lab.others["north"], registry.gateway("north")
    lab.run(60)
    lab.others["north"] = back
    lab.run()
    assert lab.statuses(location_id="default-a") == ["ok"] * 5
    assert [row.detail for row in lab.results(location_id="north-a", kind="latency")] == [
        "ACS unreachable: FCC_ACS_FILE does not have the ACS north",
        None,
        None,
    ]


def test_an_activate_does_not_wait_for_a_hung_acs_and_uses_the_ids_that_it_gave_before(
    lab, north, monkeypatch
):
    north.ids = {"a": "id-of-a"}
    lab.activate("first", locations=sample(north="a"))
    monkeypatch.setattr(identity, "PATIENCE_SECONDS", 0.05)
    thawed = threading.Event()
    north.identify = lambda devices: thawed.wait(60) and {"a": "too late"}
    lab.activate("second", locations=sample(default="a", north="a"))
    thawed.set()
    with db.transaction() as tx:
        assert set(tx.execute(select(*probed_devices.c["acs", "id"]))) == {
            ("default", "a"),
            ("north", "id-of-a"),
        }


def test_a_genieacs_added_beside_a_bad_table_of_models_costs_no_other_acs(
    lab, name_acss, configure, tmp_path
):
    configure(router_models=tmp_path / "missing.toml")
    name_acss(north={"kind": "genieacs", "url": "http://127.0.0.1:9/"})
    lab.others["north"] = registry.gateway("north")
    lab.activate(locations=sample(default="a", north="a"))
    lab.run()
    assert lab.statuses(location_id="default-a") == ["ok"] * 5
    assert all("FCC_ROUTER_MODELS" in row.detail for row in lab.results(location_id="north-a"))

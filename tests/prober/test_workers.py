"""The prober in real time: its threads, and real workers on simulated devices."""

import threading
from datetime import datetime

import pytest

from fcc_workers.acs.simulated import Simulated, character
from fcc_workers.local import children
from fcc_workers.prober import loop
from fcc_workers.prober.gateway import Cause, Failure
from tests.support.lab import definition, slot_numbers
from tests.support.wait import wait_for


@pytest.fixture
def more_settings():
    return {"acs": "simulated", "acs_url": None}


def test_a_device_that_hangs_holds_up_no_other_and_its_answer_is_kept(lab, configure):
    configure(tick_seconds=0.2)
    hanging, answer = threading.Event(), threading.Event()

    class Hanging(Simulated):
        call_seconds = 600

        def start(self, diagnostic, within):
            if diagnostic.device == "hangs":
                hanging.set()
                answer.wait(60)
                return Failure(Cause.OFFLINE, "at last")
            return None

    def others_go_on():
        loop.probe(lab.gateway)
        return hanging.is_set() and len(lab.results(location_id="fast", status="ok")) >= 2

    lab.routers = Hanging()
    lab.activate(devices=["hangs", "fast"], window=600, latency_every=1)
    try:
        wait_for(others_go_on)
    finally:
        answer.set()
    wait_for(lambda: lab.results(location_id="hangs", detail="offline: at last"))


@pytest.mark.slow
def test_two_workers_give_one_result_per_slot_though_one_is_killed(lab, spawn, celery_client):
    probes = children.Child(f"{children.WORKER} -n probes@%h -Q fcc.probes -c 1", " ready.")
    everything = children.Child(f"{children.WORKER} -n all@%h -c 2", " ready.")
    doomed, *_ = spawn(probes, everything, "beat")
    devices = ["fast", "slow", "busy", "offline"]
    celery_client.ok("create", definitions=[definition(devices=devices, window=6, latency_every=1)])
    celery_client.ok("activate", campaign="c")
    wait_for(lab.results)
    doomed.kill()
    [activation] = celery_client.wait_for_state("c", "COMPLETED")["activations"]

    starts_at = datetime.fromisoformat(activation["starts_at"])
    for device in devices:
        for kind, every in (("latency", 1), ("download", 6), ("upload", 6)):
            found = lab.results(location_id=device, kind=kind)
            assert slot_numbers(found, starts_at, every) == list(range(6 // every))
    assert all(result.simulated for result in lab.results())
    assert "ok" in lab.statuses(location_id="fast")
    assert "ok" not in lab.statuses(location_id="offline") + lab.statuses(location_id="busy", kind="upload")


def test_simulated_devices_are_varied_and_mostly_fast():
    characters = [character(f"SN{n:04}") for n in range(1, 11)]
    assert set(characters) == {"fast", "slow", "busy", "offline"}
    assert characters.count("fast") >= 6

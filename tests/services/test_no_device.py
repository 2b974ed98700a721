"""A sample's row with no device is kept, as a location that cannot be measured yet."""

import json

import pytest

from fcc_models.api.base import Named
from fcc_models.api.verdicts import VerdictRequest
from fcc_workers.acs import registry
from fcc_workers.services import devices, verdicts
from tests.support.actor import TESTER
from tests.support.files import read_locations
from tests.support.forms import submit, words
from tests.support.world import WEEK, at, definition

SAMPLE = [
    {"location_id": "01", "subscriber_id": "S1", "device": "fast-1"},
    {"location_id": "02", "subscriber_id": "S2"},
]


def test_an_empty_cell_or_a_placeholder_is_no_device(tmp_path):
    (file := tmp_path / "sample.csv").write_text(
        "HUBB Location ID,Subscriber ID,Device\n01,S1,fast-1\n02,S2,\n03,S3,n/a\n04,S4, \n"
    )
    assert read_locations(file) == [
        *SAMPLE,
        *({"location_id": f"0{n}", "subscriber_id": f"S{n}"} for n in (3, 4)),
    ]


def test_create_and_preflight_name_it(world, program, configure, fcc_in_process):
    configure(acs="simulated")
    given = {"definitions": [definition(locations=SAMPLE)]}
    [warning] = program.post("/FCC/create", json=given).json()["warnings"]
    assert warning.startswith("kansas: 1 location has no device") and warning.endswith(": 02.")
    assert program.get("/FCC/definition?campaign=kansas").json()["locations"] == SAMPLE
    checked = devices.preflight(TESTER, Named(campaign="kansas"))
    assert not checked.ok and [each.problems for each in checked.locations] == [
        [],
        ["no device: the sample names no router or box for it"],
    ]
    lines = fcc_in_process("preflight", "kansas").stdout.splitlines()
    assert ["02", "not", "asked"] in [line.split() for line in lines]


def test_a_webhook_is_not_sent_it(world, acs, configure):
    configure(acs="webhook", acs_url=acs.url)
    world.now = at(11)
    world.create(locations=SAMPLE)
    world.ask("activate")
    registry.send(world.lease())
    assert acs.commands[0]["definition"]["locations"] == SAMPLE[:1] and "S2" not in json.dumps(acs.commands)


@pytest.mark.parametrize("sample", [SAMPLE, SAMPLE[1:]])
def test_the_prober_measures_the_others(lab, sample):
    command = lab.activate(locations=sample)
    lab.run()
    assert {result.location_id for result in lab.results()} == {each["location_id"] for each in sample} - {
        "02"
    }
    assert lab.state(command) == "COMPLETED"


def test_its_slots_are_lost_to_that_cause_until_it_is_given_one(world, person):
    world.running(schedule=WEEK, locations=SAMPLE)
    world.now = at(12, "00:00")
    world.report("completed")
    assert "no device" in words(person.get("/location?name=kansas&id=02"))
    swap = person.get("/campaign/change?name=kansas&what=router&location=02")
    assert "02 · S2 · no device" in words(swap)
    review = submit(person, swap, "Review the change", {"location": "02", "device": "box-2", "acs": "box"})
    assert "box-2" in words(review)
    world.update(schedule=WEEK, locations=[SAMPLE[0], SAMPLE[1] | {"device": "fast-2"}])
    world.now = at(13, "00:00")
    verdict = verdicts.verdict(TESTER, VerdictRequest(campaigns=["kansas"]))
    lost = {(each.location_id, each.evening.day): (each.cause, each.latency) for each in verdict.lost_slots}
    assert lost["02", 11] == ("no device", 360) and lost["01", 11] == ("no report", 360)
    assert lost["02", 12] == lost["01", 12]

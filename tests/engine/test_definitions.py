import json

import pytest

from fcc_models.definition import CampaignConfig, Definition
from fcc_models.refusal import parse
from fcc_workers.engine import definitions
from tests.support.actor import TESTER
from tests.support.world import WEEK, at, definition


def test_an_identical_create_changes_nothing_and_a_changed_one_refuses_its_whole_list(world):
    world.create(schedule=WEEK)
    assert world.create(schedule=WEEK) == {"ok": True, "created": []}
    assert world.create("iowa", "kansas")["error"] == "conflict"
    assert world.sql("SELECT name, revision FROM campaigns") == [("kansas", 1)]


def test_an_update_is_all_or_nothing(world):
    world.create()
    both = [parse(Definition, definition(name, upload_mbps=5)) for name in ("kansas", "iowa")]
    assert world.do(definitions.update, both, TESTER)["error"] == "not_found"
    assert world.update() == {"ok": True, "updated": []}
    assert world.status()["revision"] == 1


def test_a_revision_is_used_from_the_next_dispatch_on(world):
    world.between_windows()
    world.update(schedule=WEEK, download_mbps=100)
    world.now = at(12)
    world.tick("reactivation")
    world.update(schedule=WEEK, download_mbps=200)
    [command] = world.lease()
    assert (command.revision, json.loads(command.definition)["download_mbps"]) == (2, 100)


def test_a_stored_definition_has_its_rules_filled_in_and_reads_back_the_same(world):
    world.create(schedule={"cron": "0 18 * * *", "from": "2027-01-01"}, profile="fcc-high-latency")
    stored = world.do(definitions.latest_definitions, ["kansas"])["kansas"]
    assert (stored["rules"]["latency_ms"], stored["cadence"]["window_seconds"]) == (750, 21600)
    assert parse(Definition, stored).stored() == stored


@pytest.mark.parametrize(
    ("week_of", "state", "instant"),
    [("2027-01-18", "SCHEDULED", at(18)), ("2027-01-01", "NOT_ACTIVE", None)],
)
def test_a_changed_schedule_moves_a_waiting_campaign(world, week_of, state, instant):
    world.between_windows()
    world.update(schedule={"week_of": week_of})
    assert (world.states(), world.scheduled_at()) == ([state, "COMPLETED", "STOPPED USER_STOP"], instant)


def test_a_changed_schedule_whose_window_is_open_starts_the_new_revision(world):
    world.create(schedule={"week_of": "2027-01-18"})
    world.ask("activate")
    world.now = at(12, "19:00")
    world.update(schedule=WEEK)
    assert [command.revision for command in world.lease()] == [2]


def test_a_paused_campaign_resumes_by_its_new_schedule(world):
    world.between_windows()
    world.ask("pause")
    world.update(schedule={"week_of": "2027-01-18"})
    world.ask("activate")
    assert world.scheduled_at() == at(18)


def test_a_redelivered_update_does_not_undo_a_later_one(world):
    world.create()
    world.update(task_id="first", upload_mbps=5)
    world.update(task_id="second", upload_mbps=10)
    assert world.update(task_id="first", upload_mbps=5)["ok"]
    assert world.do(definitions.latest_definitions, ["kansas"])["kansas"]["upload_mbps"] == 10


def test_an_archive_is_never_activated_or_updated(world):
    config = parse(
        CampaignConfig, {"name": "kansas", "timezone": "UTC", "download_mbps": 25, "upload_mbps": 3}
    )
    world.do(definitions.create_archived, config, [{"location_id": "1", "subscriber_id": "S"}], "test")
    assert [world.ask("activate")["error"], world.update()["error"]] == ["denied"] * 2
    assert world.create()["error"] == "conflict"

from datetime import timedelta

import pytest

from fcc_models.api.base import Named
from fcc_workers.services import status
from tests.support.world import WEEK, at


def test_in_an_open_window_it_runs_at_once_until_the_window_ends(world):
    world.create(schedule=WEEK)
    world.now = at(12, "20:00")
    assert world.ask("activate") == {
        "ok": True,
        "campaign": "kansas",
        "state": "RUNNING",
        "scheduled_at": None,
        "command_published": True,
    }
    assert world.span() == (at(12, "20:00"), at(13, "00:00"))


def test_a_run_at_an_instant_ends_by_that_instant_however_late_it_is_claimed(world):
    world.create()
    world.ask("activate", at=at(11, "13:00"))
    world.now = at(11, "14:00")
    world.tick("schedule")
    assert world.span() == (at(11, "13:00"), at(11, "19:00"))


@pytest.mark.parametrize(("resumed", "state"), [(at(13), "SCHEDULED"), (at(14, "19:00"), "RUNNING")])
def test_a_paused_campaign_resumes_at_its_instant_if_that_is_still_ahead(world, resumed, state):
    world.create(schedule=WEEK)
    world.ask("activate", at=at(14))
    world.ask("pause")
    world.now = resumed
    assert world.ask("activate")["state"] == state
    assert world.scheduled_at() == (at(14) if state == "SCHEDULED" else None)


def test_what_is_over_is_invalid_but_denied_is_checked_first(world):
    world.create(schedule=WEEK)
    world.now = at(20)
    assert [world.ask("activate")["error"], world.ask("activate", at=at(19))["error"]] == ["invalid"] * 2
    world.ask("activate", now=True)
    answer = world.ask("activate", at=at(19))
    assert (answer["error"], answer["state"]) == ("denied", "RUNNING")


def test_an_unknown_campaign_is_not_found(world):
    assert [world.ask("stop")["error"], world.status()["error"], world.update()["error"]] == ["not_found"] * 3


def test_a_repeat_gets_the_first_answer_and_changes_nothing(world):
    world.create()
    refused, started = world.ask("stop", task_id="a"), world.ask("activate", request_id="b", task_id="c")
    assert world.ask("stop", task_id="a") == refused
    world.ask("stop")
    assert world.ask("activate", request_id="b", task_id="d") == started
    assert world.states() == ["NOT_ACTIVE", "STOPPING USER_STOP"]


def test_a_request_id_is_for_one_request_of_one_campaign(world):
    world.create("kansas", "iowa")
    world.ask("activate", request_id="a")
    assert world.ask("stop", request_id="a")["error"] == "conflict"
    assert world.ask("activate", request_id="a", now=True)["error"] == "conflict"
    assert world.ask("activate", "iowa", request_id="a")["ok"]


def test_an_activate_overtaken_by_its_denied_stop_is_stale(world):
    world.create()
    assert world.ask("stop", requested_at=world.now)["error"] == "denied"
    assert world.ask("activate", requested_at=world.now - timedelta(seconds=1))["error"] == "stale"
    assert world.states() == ["NOT_ACTIVE"]


def test_a_request_from_the_future_is_invalid_and_makes_none_stale(world):
    world.create()
    assert world.ask("activate", requested_at=world.now + timedelta(seconds=61))["error"] == "invalid"
    assert world.ask("activate", requested_at=world.now)["ok"]


def test_an_operator_is_never_stale_and_makes_older_tasks_so(world):
    world.create()
    world.ask("activate", requested_at=world.now + timedelta(seconds=30), task_id="a")
    assert world.ask("pause")["ok"]
    world.wait(100)
    world.ask("stop")
    assert (
        world.ask("activate", requested_at=world.now - timedelta(seconds=1), task_id="b")["error"] == "stale"
    )


def test_the_outlook_says_when_it_runs_next(world):
    def outlook():
        return world.call(status.summary, Named(campaign="kansas"))["next_run"]

    world.create(schedule=WEEK)
    assert (
        outlook()
        == "Nothing will run until it is activated. Its next window opens Mon 2027-01-11 18:00:00 CST."
    )
    world.ask("activate")
    assert outlook() == "It runs next at Mon 2027-01-11 18:00:00 CST."
    world.now = at(11)
    world.tick("schedule")
    assert (
        outlook()
        == "It runs now, until Tue 2027-01-12 00:00:00 CST, then again from Tue 2027-01-12 18:00:00 CST."
    )
    world.ask("stop")
    world.now = at(20)
    assert outlook() == "Nothing will run: its schedule has no window left."


def test_a_paused_window_is_resumed_after_an_update(world):
    world.running()
    world.now = at(11, "18:40")
    world.ask("pause")
    world.update(download_mbps=100)
    world.ask("activate")
    assert world.span() == (at(11, "18:40"), at(12, "00:00"))


@pytest.mark.parametrize(
    ("before", "after"), [({"schedule": WEEK}, {}), ({}, {"cadence": {"speed_every_seconds": 1800}})]
)
def test_a_paused_window_is_not_resumed_with_other_slots(world, before, after):
    world.running(**before)
    world.now = at(11, "18:40")
    world.ask("pause")
    world.update(**after)
    world.ask("activate")
    assert world.span() == (at(11, "18:40"), at(12, "00:40"))

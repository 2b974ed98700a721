import pytest

from fcc_workers.engine.passes import retention
from fcc_workers.health import alerts, events
from tests.support.campaigns import definition
from tests.support.chat import Chat
from tests.support.views import wrong
from tests.support.wait import wait_for
from tests.support.world import WEEK, at


@pytest.fixture
def receiver(configure):
    with Chat() as receiver:
        configure(events_url=receiver.url, events_token="sesame")
        yield receiver


@pytest.fixture
def more_settings(receiver):
    return {}  # The workers take FCC_EVENTS_URL from `receiver`, which must come first.


def received(receiver):
    return [event for _, body in receiver.posts for event in body["events"]]


def test_each_end_is_posted_once_in_batches(world, receiver, configure):
    first = world.running(schedule=WEEK)
    world.now = at(12, "00:00")
    world.report("completed")
    world.now = at(13, "12:00")
    world.tick("reactivation")
    world.now = at(13)
    world.tick("reactivation")
    world.deliver()
    world.ask("stop")
    configure(batch_size=2)
    events.send_due()
    assert len(received(receiver)) == 2  # The third has not ended until the ACS says so.
    world.report("stopped")
    events.send_due()
    events.send_due()
    assert received(receiver)[0] == {
        "id": f"{first}.ended",
        "type": "activation.ended",
        "campaign": "kansas",
        "activation_id": first,
        "state": "COMPLETED",
        "stop_reason": None,
        "at": "2027-01-12T06:00:00+00:00",
    }
    ends = [(event["state"], event["stop_reason"]) for event in received(receiver)]
    assert ends == [("COMPLETED", None), ("MISSED", None), ("STOPPED", "USER_STOP")]
    assert (len(receiver.posts), receiver.tokens) == (2, {"Bearer sesame"})


def test_a_url_that_keeps_failing_is_a_problem_and_loses_nothing(world, receiver, caplog):
    world.running()
    world.report("completed")
    receiver.status = 503
    events.send_due()
    events.send_due()
    assert (len(receiver.posts), wrong(world)) == (1, {})
    world.wait(61)
    assert wrong(world) == {
        "events_waiting": "Events are not reaching FCC_EVENTS_URL (1 wait): it answered 503."
    }
    receiver.status = 200
    events.send_due()
    assert (receiver.posts, wrong(world)) == ([receiver.posts[0]] * 2, {})
    assert "secret" not in caplog.text and "sesame" not in caplog.text


def test_events_wait_through_workers_without_the_setting(world, receiver, configure):
    world.between_windows()
    receiver.status = 503
    events.send_due()
    configure(events_url=None)
    world.wait(99 * 86400)
    world.do(alerts.store_new, world.now)
    events.send_due()
    world.do(retention.prune, world.now, 500)
    assert "events_waiting" not in wrong(world)
    configure(events_url=receiver.url)
    receiver.status = 200
    assert events.send_due() == {"sent": 1}


def test_a_silent_receiver_holds_up_no_command(receiver, spawn, celery_setup, celery_client, acs):
    spawn("beat")
    receiver.answering.clear()
    celery_client.ok("create", definitions=[definition("first"), definition("second")])
    for name in ("first", "second"):
        celery_client.ok("activate", campaign=name)
        celery_client.report("completed", acs.wait_for(name, 1))
        wait_for(lambda: receiver.posts)
    receiver.answering.set()
    wait_for(lambda: {event["campaign"] for event in received(receiver)} == {"first", "second"})

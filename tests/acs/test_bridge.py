"""The bridge and the webhook driver, against an ACS on a real socket."""

import socket
import threading
import time
from contextlib import suppress

import psycopg
import pytest

from fcc_workers.acs import bridge, named, registry, webhook
from fcc_workers.engine import failures
from tests.support.world import WEEK, at

NAMES = [f"c{n}" for n in range(8)]


@pytest.fixture(autouse=True)
def _webhook(configure, acs):
    configure(acs="webhook", acs_url=acs.url, acs_token="sesame")


def activate(world, *names):
    world.create(*names)
    for name in names:
        world.ask("activate", name)


def carry(world):
    """One outbox tick, then the bridge until its queue is empty."""
    queue = [(m["lease"], [c[0] for c in m["commands"]]) for m in world.tick("outbox").bridge_messages]
    for lease, ids in queue:
        with suppress(webhook.AcsError, ConnectionError):
            bridge.deliver(
                registry.send,
                lease,
                ids,
                lambda part, lease=lease: queue.append((lease, [c.row_id for c in part])),
            )


def blamed(world):
    return {failure.campaign: failure.message for failure in world.do(failures.listed)}


def test_the_acs_gets_the_span_and_the_revision_then_a_bare_stop(world, acs):
    world.now = at(11)
    activate(world, "kansas")
    world.ask("stop")
    carry(world), carry(world)
    (headers, [first]), (_, [second]) = acs.requests
    id = world.activation()["id"]
    assert headers["Authorization"] == "Bearer sesame"
    assert (first["starts_at"], first["ends_at"]) == (
        "2027-01-12T00:00:00+00:00",
        "2027-01-12T06:00:00+00:00",
    )
    assert first["definition"]["locations"][0]["device"] == "SN0001"
    assert second == {"id": f"{id}-2", "type": "STOP", "campaign": "kansas", "activation_id": id, "seq": 2}


def test_a_refusal_in_the_reply_fails_that_activation(world, acs):
    acs.refuse = lambda command: command["campaign"] == "iowa" and "unknown devices"
    activate(world, "kansas", "iowa")
    carry(world)
    assert [world.status(name)["state"] for name in ("kansas", "iowa")] == ["RUNNING", "FAILED"]


def test_an_error_quotes_the_acs_without_the_secrets_that_it_echoes(world, acs, configure, monkeypatch):
    configure(acs_url=f"{acs.url}/one?key=two")
    monkeypatch.setattr(acs, "answer", lambda *_: (404, "Cannot POST /commands/one?key=two as sesame"))
    activate(world, "kansas")
    with pytest.raises(webhook.AcsError) as raised:
        registry.send(world.lease())
    assert str(raised.value) == 'the ACS answered 404: "Cannot POST [hidden]?[hidden] as [hidden]"'


def test_an_error_quotes_the_acs_without_the_subscriber_ids_that_it_echoes(world, acs, monkeypatch):
    monkeypatch.setattr(acs, "answer", lambda *_: (422, "no account S0001 for SN0001"))
    activate(world, "kansas")
    with pytest.raises(webhook.AcsError, match=r'answered 422: "no account \[subscriber\] for SN0001"'):
        registry.send(world.lease())


def test_a_command_that_breaks_the_acs_holds_up_only_its_own_campaign(world, acs, monkeypatch):
    answer = acs.answer
    monkeypatch.setattr(
        acs,
        "answer",
        lambda h, sent: (500, {}) if any(c["campaign"] == "c3" for c in sent) else answer(h, sent),
    )
    activate(world, *NAMES)
    carry(world)
    assert sorted(command["campaign"] for command in acs.commands) == [name for name in NAMES if name != "c3"]
    assert list(blamed(world)) == ["c3"]
    assert "the ACS answered 500" in blamed(world)["c3"]

    activate(world, "healthy")
    world.wait(1)
    assert [[c[2] for c in m["commands"]] for m in world.tick("outbox").bridge_messages] == [
        ["healthy"],
        ["c3"],
    ]


def test_a_failing_acs_is_not_hammered_and_its_failures_go_when_it_is_back(world, acs):
    activate(world, *NAMES)
    acs.status = 503
    carry(world), carry(world)
    assert [len(commands) for _, commands in acs.requests] == [8, 1, 1]
    acs.status = 200
    world.wait(1)
    carry(world)
    assert (len(acs.commands), blamed(world)) == (8, {})


def test_an_unreachable_acs_is_a_failure_of_every_campaign_and_is_tried_within_30_seconds(world, acs):
    activate(world, *NAMES)
    acs.stop()
    for _ in range(8):
        carry(world)
        world.wait(30)
    assert world.sql("SELECT DISTINCT attempts FROM commands") == [(8,)]
    stored = world.do(failures.listed)
    assert [failure.campaign for failure in stored] == NAMES
    assert all("URL: Connection refused" in one.message and "Traceback" in one.traceback for one in stored)
    acs.start()
    carry(world)
    assert (len(acs.commands), blamed(world)) == (8, {})


def test_an_activate_that_expires_fails_at_once_with_the_last_error_and_no_stop(world, acs):
    world.create(schedule=WEEK)
    world.now, acs.status = at(11), 503
    world.ask("activate")
    carry(world)
    world.now = at(12, "00:00")
    carry(world), world.tick("watchdog")
    assert world.states() == ["SCHEDULED_FOR_REACTIVATION", "FAILED ACS_ERROR", "PLANNED"]
    assert world.commands() == [("ACTIVATE", 1, "expired")]
    [(detail,)] = world.sql("SELECT detail FROM history WHERE event = 'ACS_FAILED'")
    assert detail.startswith("the ACTIVATE expired: ") and "the ACS answered 503" in detail


def test_an_activate_that_waited_behind_an_undelivered_stop_fails_with_that_error(world, acs):
    world.running()
    world.ask("stop"), world.ask("activate")
    acs.status = 502
    carry(world)
    world.now = at(12, "00:00")
    world.tick("watchdog")
    assert world.states() == ["FAILED", "STOPPING USER_STOP", "FAILED ACS_ERROR"]
    assert "answered 502" in world.sql("SELECT detail FROM history WHERE event = 'ACS_FAILED'")[0][0]


def test_an_activation_that_started_outlives_its_unanswered_activate(world):
    world.now = at(11)
    activate(world, "kansas")
    world.report("started")
    world.now = at(12, "00:00")
    world.tick("outbox"), world.tick("watchdog"), world.report("completed")
    assert world.states() == ["COMPLETED", "COMPLETED"]


def test_malformed_refusals_cost_the_good_ones_nothing(world, acs, monkeypatch):
    def answer(headers, commands):
        ids = {command["campaign"]: command["id"] for command in commands}
        good = [{"id": ids["a"], "retry": False}, {"id": ids["b"], "reason": {"\ud800": 7}, "retry": 0}]
        return 200, {"refused": [None, {"reason": "no id"}, {"id": 5}, [], *good]}

    monkeypatch.setattr(acs, "answer", answer)
    world.now = at(11)
    world.create("a", "b", "c", schedule=WEEK)
    for name in "abc":
        world.ask("activate", name)
    carry(world)
    assert world.sql("SELECT scheduled_at FROM campaigns ORDER BY name") == [
        (at(12),),
        (at(11, "18:00:10"),),
        (None,),
    ]


@pytest.mark.parametrize("head", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_reply_that_trickles_in_meets_a_total_deadline(configure, head):
    def trickle(listener):
        with suppress(OSError), listener.accept()[0] as client:
            client.sendall(head)
            while client.send(b"x"):
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, args=[listener], daemon=True).start()
        configure(acs_url=f"http://127.0.0.1:{listener.getsockname()[1]}/", command_lease_seconds=2)
        with pytest.raises(webhook.AcsError, match=r"no complete reply from the ACS within 0\.9 s"):
            webhook.send(named.require("default"), [])


def test_a_held_campaign_keeps_no_other_command_of_its_batch_waiting(world, database):
    activate(world, "held", "free")
    with psycopg.connect(database) as other:
        other.execute("SELECT FROM campaigns WHERE name = 'held' FOR UPDATE")
        carry(world)
    assert world.commands() == [("ACTIVATE", 1, "accepted"), ("ACTIVATE", 1, None)]
    world.wait(30)
    carry(world)
    assert world.commands() == [("ACTIVATE", 1, "accepted")] * 2

"""The bridge and the webhook driver, against an ACS on a real socket."""

from contextlib import suppress

import pytest

from fcc_workers.acs import bridge, webhook
from fcc_workers.engine import failures
from tests.engine.world import at

NAMES = [f"c{n}" for n in range(8)]


@pytest.fixture(autouse=True)
def _webhook(configure, acs):
    configure(acs_url=acs.url, acs_token="sesame")


def activate(world, *names):
    world.create(*names)
    for name in names:
        world.ask("activate", name)


def carry(world):
    """One outbox tick, then the bridge until its queue is empty."""
    queue = [(m["lease"], [c[0] for c in m["commands"]]) for m in world.tick("outbox").for_the_bridge]
    for lease, ids in queue:
        with suppress(webhook.AcsError, ConnectionError):
            bridge.deliver(
                webhook.send,
                lease,
                ids,
                lambda part, lease=lease: queue.append((lease, [c.row_id for c in part])),
            )


def blamed(world):
    return {failure["campaign"]: failure["message"] for failure in world.do(failures.listed)}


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
    assert [[c[2] for c in m["commands"]] for m in world.tick("outbox").for_the_bridge] == [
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


def test_an_unreachable_acs_blames_no_command_of_a_batch_and_is_tried_within_30_seconds(world, acs):
    activate(world, *NAMES)
    acs.stop()
    for _ in range(8):
        carry(world)
        world.wait(30)
    assert (world.sql("SELECT DISTINCT attempts FROM commands"), blamed(world)) == ([(8,)], {})

from fcc_workers.engine import commands
from fcc_workers.engine.commands import CommandRefused
from fcc_workers.engine.passes import outbox
from tests.support.world import at


def test_no_stop_overtakes_its_activate(world):
    world.create()
    for verb in ("activate", "stop", "activate"):
        world.ask(verb)
    [activate] = world.lease()
    assert world.lease() == []
    assert world.do(outbox.claim, world.now, 500, None, woken=True) == {}
    world.do(commands.settle, [activate], {})
    assert [world.deliver(), world.deliver()] == [[("STOP", 2)], [("ACTIVATE", 3)]]


def test_a_command_is_published_again_when_its_lease_runs_out_and_the_old_message_is_skipped(world):
    world.create()
    world.ask("activate")
    [old] = world.tick("outbox").bridge_messages
    world.wait(29)
    assert world.lease() == []
    world.wait(1)
    [again] = world.lease()
    assert old["commands"] == [[again.row_id, "ACTIVATE", "kansas"]]
    assert world.do(commands.leased, world.now, old["lease"], [again.row_id]) == []


def test_a_stop_passes_other_campaigns_activates(world):
    world.running()
    world.create("iowa")
    world.ask("activate", "iowa")
    world.wait(1)
    world.ask("stop")
    [message] = world.tick("outbox", limit=1).bridge_messages
    assert [command[1:] for command in message["commands"]] == [["STOP", "kansas"]]


def test_an_activate_expires_at_its_end_and_takes_even_a_later_stop_with_it(world):
    world.create()
    world.now = at(11)
    world.ask("activate")
    world.now = at(11, "23:59:59")
    [message] = world.tick("outbox").bridge_messages
    world.now = at(12, "00:00")
    assert world.do(commands.leased, world.now, message["lease"], [1]) == []
    assert world.tick("outbox").counts == {"leased": 0, "expired": 1}
    world.ask("stop")
    assert world.lease() == []
    assert world.commands() == [("ACTIVATE", 1, "expired"), ("STOP", 2, "expired")]


def test_a_tick_that_was_held_up_dates_no_expiry_before_its_cause(world):
    world.create()
    world.now = began = at(11)
    world.ask("activate"), world.ask("stop")
    world.now = at(12, "00:00")
    world.tick("outbox")
    world.do(lambda tx: outbox.apply(tx, began, list(outbox.claim(tx, began, 1, None).values())))
    assert world.sql("SELECT outcome, done_at FROM commands") == [("expired", world.now)] * 2


def test_a_stop_expires_at_the_latest_deadline(world):
    world.running()
    world.ask("stop")
    world.now = at(12, "00:09:59")
    assert len(world.lease()) == 1
    world.now = at(12, "00:10")
    assert world.lease() == []
    assert world.commands()[-1] == ("STOP", 2, "expired")


def test_a_refused_activate_fails_only_its_activation(world):
    world.create("kansas", "iowa")
    world.ask("activate"), world.ask("activate", "iowa")
    sent = {command.campaign: command for command in world.lease()}
    world.do(
        commands.settle,
        list(sent.values()),
        {sent["kansas"].id: CommandRefused("no such device\0"), "other": CommandRefused("?")},
    )
    assert (world.states(), world.states("iowa")) == (
        ["FAILED", "FAILED ACS_ERROR"],
        ["RUNNING", "DISPATCHING"],
    )
    assert world.sql("SELECT detail FROM history WHERE event = 'ACS_FAILED'") == [(r"no such device\x00",)]


def test_a_batch_holds_at_most_four_megabytes(world):
    locations = [
        {"location_id": f"{n:0100}", "subscriber_id": "S" * 200, "device": "D" * 200} for n in range(3000)
    ]
    world.create("a", "b", "c", locations=locations)
    for name in "abc":
        world.ask("activate", name)
    first, second = world.tick("outbox"), world.tick("outbox")
    assert [(tick.counts["leased"], tick.more) for tick in (first, second)] == [(2, True), (1, False)]

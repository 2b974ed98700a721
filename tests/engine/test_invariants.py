"""`fcc check` finds what it is meant to, and no interleaving of the engine gives it anything to find."""

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from fcc_workers.engine import commands
from fcc_workers.engine.invariants import INVARIANTS
from tests.support.world import PASSES, WEEK, at, result

DAMAGE = [
    "UPDATE campaigns SET state = 'RUNNING', scheduled_at = NULL",
    "UPDATE campaigns SET scheduled_at = now()",
    "DELETE FROM commands WHERE type = 'STOP'",
    "UPDATE campaigns SET command_seq = 1",
    "UPDATE commands SET done_at = NULL, outcome = NULL, lease = 'x'",
    "UPDATE commands SET done_at = now(), outcome = CASE seq WHEN 1 THEN 'expired' ELSE 'accepted' END",
    "DELETE FROM history WHERE activation_id IS NULL",
    "DELETE FROM history WHERE to_state = 'STOPPING'",
    "UPDATE campaigns SET revision = 2",
    "UPDATE results SET activation_id = NULL",
    "UPDATE result_counts SET day = day + 1",
]


@pytest.mark.parametrize(("invariant", "damage"), list(zip(INVARIANTS, DAMAGE, strict=True)))
def test_each_invariant_can_fail(world, invariant, damage):
    world.ingest(result(world.running(schedule=WEEK)))
    world.now = at(12, "01:00")
    world.tick("watchdog")
    assert world.broken() == {}
    world.spoilt = True
    world.sql(damage)
    assert world.broken()[invariant] == ["kansas"]


HOURLY = {"schedule": {"cron": "0 * * * *"}, "cadence": {"window_seconds": 1800}}
names = st.sampled_from(["a", "b"])
plans = st.sampled_from([HOURLY, {"schedule": WEEK}, {}])


class Interleaving(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        self.world, self.in_flight, self.at_the_acs = world, [], []

    @initialize(plan=plans)
    def begin(self, plan):
        self.world.sql("TRUNCATE campaigns CASCADE")
        self.world.now = at(11, "17:50")
        self.world.create("a", **HOURLY), self.world.create("b", **plan)
        self.world.ask("activate", "a"), self.world.ask("activate", "b")

    @rule(name=names, how=st.sampled_from([{}, {"now": True}, {"at": at(11, "19:10")}]))
    def activate(self, name, how):
        self.world.ask("activate", name, **how)

    @rule(
        name=names, verb=st.sampled_from(["pause", "stop"]), request_id=st.sampled_from([None, None, "same"])
    )
    def halt(self, name, verb, request_id):
        self.world.ask(verb, name, request_id=request_id)

    @rule(name=names, plan=plans)
    def update(self, name, plan):
        assert self.world.update(name, **plan)["ok"]

    @rule(seconds=st.sampled_from([0, 30, 300, 900, 3600, 86400]), ticks=st.permutations(list(PASSES)))
    def time_passes(self, seconds, ticks):
        self.world.wait(seconds)
        for tick in ticks:
            if tick != "outbox":
                self.world.tick(tick)
            elif sent := self.world.lease():
                self.in_flight.append(sent)
                self.at_the_acs += sent
            self.all_hold()

    @precondition(lambda self: self.in_flight)
    @rule(data=st.data(), refuse=st.sampled_from([False, False, True]))
    def acs_answers(self, data, refuse):
        sent = self.in_flight.pop(data.draw(st.integers(0, len(self.in_flight) - 1)))
        self.world.do(commands.settle, sent, {sent[0].id: "no"} if refuse else {})

    @precondition(lambda self: self.at_the_acs)
    @rule(
        back=st.integers(1, 3), type=st.sampled_from(["started", "result", "completed", "failed", "stopped"])
    )
    def acs_reports(self, back, type):
        id = self.at_the_acs[-min(back, len(self.at_the_acs))].activation_id
        report = result(id, self.world.now) if type == "result" else {"type": type, "activation_id": id}
        assert self.world.ingest(report)["dead_lettered"] == 0

    @invariant()
    def all_hold(self):
        assert self.world.broken() == {}

    @invariant()
    def the_acs_hears_each_campaign_in_order(self):
        for name in "ab":
            heard = [command.seq for command in self.at_the_acs if command.campaign == name]
            assert heard == sorted(heard)


@pytest.mark.slow
def test_the_invariants_hold_however_requests_ticks_reports_and_time_interleave(world):
    run_state_machine_as_test(
        lambda: Interleaving(world), settings=settings(max_examples=12, stateful_step_count=30)
    )

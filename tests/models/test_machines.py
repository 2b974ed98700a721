"""Every (state, event) pair, against the rules written out a second time, by event."""

from itertools import product

import pytest

from fcc_models.machines import Denied, activation, campaign

AT_REST = "NOT_ACTIVE SCHEDULED PAUSED STOPPED COMPLETED FAILED"
BETWEEN = "SCHEDULED_FOR_REACTIVATION"
CAMPAIGN = {
    "ACTIVATE_IMMEDIATELY": {
        AT_REST: "RUNNING CLEAR_SCHEDULED_AT START_ACTIVATION",
        BETWEEN: "RUNNING STOP_ACTIVE_ACTIVATION CLEAR_SCHEDULED_AT START_ACTIVATION",
    },
    "ACTIVATE_SCHEDULED": {
        AT_REST: "SCHEDULED SET_SCHEDULED_AT",
        BETWEEN: "SCHEDULED STOP_ACTIVE_ACTIVATION SET_SCHEDULED_AT",
    },
    "SCHEDULE_DUE": {"SCHEDULED": "RUNNING CLEAR_SCHEDULED_AT START_ACTIVATION"},
    "REACTIVATION_DUE": {BETWEEN: "RUNNING CLEAR_SCHEDULED_AT START_PLANNED_ACTIVATION"},
    "REACTIVATION_NEEDED": {"RUNNING": f"{BETWEEN} SET_SCHEDULED_AT PLAN_REACTIVATION"},
    "ACTIVATION_COMPLETED": {"RUNNING": "COMPLETED"},
    "ACTIVATION_FAILED": {"RUNNING": "FAILED"},
    "ACTIVATION_STOPPED": {"RUNNING": "STOPPED"},
    "PAUSE": {"SCHEDULED": "PAUSED", f"RUNNING {BETWEEN}": "PAUSED STOP_ACTIVE_ACTIVATION"},
    "STOP": {
        "RUNNING": "NOT_ACTIVE STOP_ACTIVE_ACTIVATION",
        BETWEEN: "NOT_ACTIVE STOP_ACTIVE_ACTIVATION CLEAR_SCHEDULED_AT",
        "SCHEDULED PAUSED": "NOT_ACTIVE CLEAR_SCHEDULED_AT",
    },
}

AT_THE_ACS = "DISPATCHING RUNNING"
DRAINED = {"STOPPING": "STOPPED SET_FINISHED_AT"}
STOPPING = "STOPPING SET_STOPPED_AT PUBLISH_STOP_COMMAND"
ACTIVATION = {
    "DISPATCH": {"PLANNED": "DISPATCHING PUBLISH_ACTIVATE_COMMAND"},
    "CANCEL": {"PLANNED": "STOPPED SET_STOPPED_AT SET_FINISHED_AT caller's"},
    "WINDOW_MISSED": {"PLANNED": "MISSED SET_FINISHED_AT ACTIVATION_FAILED"},
    "ACS_STARTED": {"DISPATCHING": "RUNNING SET_STARTED_AT"},
    "ACS_COMPLETED": {AT_THE_ACS: "COMPLETED SET_FINISHED_AT ACTIVATION_COMPLETED", **DRAINED},
    "ACS_FAILED": {AT_THE_ACS: "FAILED SET_FINISHED_AT ACS_ERROR ACTIVATION_FAILED", **DRAINED},
    "ACS_STOPPED": {
        AT_THE_ACS: "STOPPED SET_STOPPED_AT SET_FINISHED_AT ACS_INITIATED ACTIVATION_STOPPED",
        **DRAINED,
    },
    "STOP_REQUESTED": {AT_THE_ACS: f"{STOPPING} caller's"},
    "DEADLINE_PASSED": {
        "DISPATCHING": f"{STOPPING} START_TIMEOUT ACTIVATION_FAILED",
        "RUNNING": f"{STOPPING} OVERRUN ACTIVATION_FAILED",
        **DRAINED,
    },
}


@pytest.mark.parametrize(("machine", "rules"), [(campaign, CAMPAIGN), (activation, ACTIVATION)])
def test_every_pair_follows_its_rule_or_is_denied(machine, rules):
    for state, event in product(machine.State, machine.Event):
        if rule := next((rule for states, rule in rules[event].items() if state in states.split()), None):
            _, _, to, effects, *more = machine.decide(state, event)
            assert [to, *effects, *filter(None, more)] == rule.split(), (state, event)
        else:
            with pytest.raises(Denied):
                machine.decide(state, event)


@pytest.mark.parametrize("machine", [campaign, activation])
def test_no_row_hides_another(machine):
    pairs = [(state, row.event) for row in machine.TABLE for state in row.states]
    assert len(pairs) == len(set(pairs))


def test_only_a_further_window_turns_an_end_into_a_reactivation():
    ends = ["ACTIVATION_COMPLETED", "ACTIVATION_FAILED", "ACTIVATION_STOPPED"]
    assert [campaign.hear(end, further_window=False) for end in ends] == ends
    assert [campaign.hear(end, further_window=True) for end in ends] == [
        *["REACTIVATION_NEEDED"] * 2,
        ends[2],
    ]

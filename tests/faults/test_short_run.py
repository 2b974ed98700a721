"""A short fault run with each kind of ACS. Its records, once falsified, show that every check can fail."""

import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.faults import checks
from tests.faults.mutations import MUTATIONS, copy_source
from tests.faults.run import Plan, run
from tests.faults.sender import Call

SHORT = {
    "webhook": (
        "Redis killed and restarted empty",
        "ticks killed",
        "control: commit not acknowledged",
        "acs frozen",
        "serve's disk full",
        "exports abandoned",
        "ACS dropping its reply",
        "reports doubled",
        "reports reordered",
        "ACS made to refuse an ACTIVATE",
    ),
    "simulated": (
        "PostgreSQL crashed",
        "probes: pool killed",
        "acs: commit not acknowledged",
        "a second beat",
        "box-1 killed",
        "box-2 frozen",
        "PostgreSQL's disk full",
        "PostgreSQL failed over",
        "a campaign's row held",
    ),
}


def changed(rows, which, **values):
    """The rows, with other values in the first that `which` picks."""
    at = next(n for n, row in enumerate(rows) if which(row))
    return [*rows[:at], rows[at]._replace(**values), *rows[at + 1 :]]


def falsifications(records):
    """Each check, with a change to the records that it must notice."""
    history, commands, results = records.history, records.commands, records.results
    by_request = next(row for row in history if ", request " in row.cause and not row.activation_id)
    dispatch = next(row for row in history if row.to_state == "DISPATCHING")
    steady = next(one for one in records.activations if one.campaign == "steady-0")

    yield checks.everything_recovered_and_drained_by_itself, {"requests": [Call("stop", {})]}
    yield checks.every_answered_request_took_effect_once, {"history": [*history, by_request]}
    yield checks.every_answered_request_took_effect_once, {"history": [r for r in history if r != by_request]}
    yield checks.every_transition_began_where_the_last_ended, {"history": [dispatch, dispatch]}
    yield checks.every_command_arrived_or_is_recorded_as_expired, {"commands": commands[1:]}
    early = changed(commands, lambda c: c.campaign.startswith("long"), outcome="expired")
    yield checks.every_command_arrived_or_is_recorded_as_expired, {"commands": early}
    yield (
        checks.no_campaign_had_two_live_activations,
        {"history": [dispatch, dispatch._replace(activation_id="2")]},
    )
    skipping = [steady, steady._replace(ends_at=steady.ends_at + timedelta(seconds=20))]
    yield checks.every_window_ran_once_or_is_recorded_as_missed, {"activations": skipping, "history": []}
    before_the_faults = [result for result in results if result.started_at < records.log.bursts_ended[0]]
    yield checks.measuring_resumed_within_the_same_window, {"results": before_the_faults}
    first = records.events[0]
    others = [event for event in records.events if event["id"] != first["id"]]
    for events in (others, [*records.events, first | {"state": "RUNNING"}]):
        yield checks.every_end_of_an_activation_arrived_as_an_event, {"events": events}
    unlisted = [entry for entry in records.audit if entry.detail.get("request_id") != "open-steady-0"]
    for audit in (unlisted, changed(records.audit, lambda entry: entry.action == "stop", outcome="other")):
        yield checks.every_answered_request_is_in_the_audit_trail, {"audit": audit}
    first_id, *_, last_id = sorted(stored := records.filings.stored)
    for other in (stored | {first_id: stored[last_id]}, {last_id: stored[last_id]}):
        yield checks.no_certified_filing_changed, {"filings": replace(records.filings, stored=other)}
    yield checks.no_report_became_a_dead_letter, {"dead_letters": [SimpleNamespace(reason="malformed")]}
    yield checks.fcc_check_is_clean, {"fcc_check": subprocess.CompletedProcess([], 1, "broken", "")}

    if arrivals := records.arrivals:
        never_rejoined = [one._replace(rejoin=0) for one in records.activations]
        yield checks.measuring_resumed_within_the_same_window, {"activations": never_rejoined}
        yield checks.every_command_arrived_or_is_recorded_as_expired, {"arrivals": []}
        yield checks.no_stop_arrived_before_its_activate, {"arrivals": arrivals[::-1]}
        yield (
            checks.no_campaign_had_two_live_activations,
            {"arrivals": [replace(arrivals[0], running=("1", "2"))]},
        )
        yield checks.every_answered_result_is_stored_once, {"results": results[1:]}
        yield checks.every_answered_result_is_stored_once, {"results": [*results, results[0]]}
    else:
        yield checks.every_command_arrived_or_is_recorded_as_expired, {"probed": {}}
        yield checks.no_stop_arrived_before_its_activate, {"probed": {"1": SimpleNamespace(plan=None)}}
        yield checks.every_slot_has_one_result, {"results": [r for r in results if r.kind != "latency"]}
        yield checks.every_slot_has_one_result, {"results": [*results, results[0]]}
        begun, measured = records.boxes.begun, records.boxes.results
        late = [(*test[:3], test[3] + timedelta(minutes=1), test[4]) for test in begun]
        for change in ({"begun": [*begun, begun[0]]}, {"begun": late}, {"results": [*measured, measured[0]]}):
            yield checks.no_box_ran_a_test_twice_or_late, {"boxes": replace(records.boxes, **change)}
        seen = records.log.beside_frozen
        for worse in (replace(seen, statuses=seen.statuses[1:]), replace(seen, waits=[("steady-0", 10)])):
            yield (
                checks.frozen_acss_cost_the_others_nothing,
                {"log": replace(records.log, beside_frozen=worse)},
            )


@pytest.mark.slow
@pytest.mark.parametrize("acs", SHORT)
def test_every_promise_holds_under_faults(acs, tmp_path):
    records = run(tmp_path, Plan(seed=5, faults=0, acs=acs, only=SHORT[acs], longest=1, stuck_seconds=240))

    assert {promise: breaches for promise, breaches in checks.judge(records).items() if breaches} == {}
    assert records.log.struck.keys() == set(SHORT[acs])
    falsified = list(falsifications(records))
    assert len({check for check, _ in falsified}) == len(checks.judge(records))
    for check, change in falsified:
        assert list(check(replace(records, **change))), f"{check.__name__} missed a change to {list(change)}"


@pytest.mark.slow
def test_every_promise_holds_on_several_hosts(needs):
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        pytest.skip("only root may make network namespaces")
    needs(shutil.which("nft"), "nft")
    kinds = ["host postgres losing packets", "host b cut from postgres", "host redis cut off"]
    command = [sys.executable, "-m", "tests.faults", "--hosts", "--faults=0", *(f"--only={k}" for k in kinds)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Faults       3 of 3 kinds" in done.stdout and "at work without host a" in done.stdout


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_a_mutation_still_fits_the_source(mutation, tmp_path):
    path = MUTATIONS[mutation][0]
    whole, cut = copy_source(tmp_path / "whole") / path, copy_source(tmp_path / "cut", mutation) / path
    assert cut.read_text() != whole.read_text()
    compile(cut.read_text(), path, "exec")

"""A device on which the prober itself fails does so alone and visibly, and heals where it can."""

import pytest
from pydantic import ValidationError
from sqlalchemy import select, text

from fcc_models.definition import Definition
from fcc_models.tables import failures
from fcc_workers import db
from fcc_workers.engine import definitions
from fcc_workers.prober import batch, runner, witness
from fcc_workers.prober.gateway import Transfer
from tests.support.actor import TESTER
from tests.support.lab import definition, most_at_once, slot_numbers


@pytest.fixture(autouse=True)
def _few_polls(lab):
    """Slow responses make for fewer batches, and so for quicker tests."""
    lab.response_seconds = lambda call: 3


def sql(statement):
    with db.transaction() as tx:
        tx.execute(text(statement))


def stored_failures():
    with db.transaction() as tx:
        return tx.execute(select(failures)).all()


def run_despite(lab, error, until=None):
    """Run on as later probe tasks would, and count the batches that raised."""
    for raised in range(50):
        try:
            lab.run(until)
        except error:
            continue
        return raised
    pytest.fail("the error keeps recurring")


def runs_of(lab, device, *kinds):
    return [run for run in lab.runs(*kinds) if run.diagnostic.device == device]


@pytest.mark.parametrize(
    ("job", "error"),
    [
        ("""job || '{"step": "dance"}'""", ValidationError),
        ("'[]'", ValidationError),
        ("""job || '{"probe": ["gone", "b", "download"]}'""", LookupError),
    ],
)
def test_an_unreadable_job_costs_its_own_slot_and_no_other(lab, job, error):
    command = lab.activate(devices="abc", window=240)
    lab.run(lambda: runs_of(lab, "b", "download"))
    sql(f"UPDATE probed_devices SET job = {job} WHERE id = 'b'")

    assert run_despite(lab, error, stored_failures) == 1
    [failure] = stored_failures()
    assert (failure.stage, failure.count) == ("probe", 1)
    assert "device b: " in failure.message
    assert error.__name__ in failure.traceback

    lab.run()
    [lost] = lab.results(status="failed")
    assert (lost.location_id, lost.kind) == ("b", "download")
    assert lost.detail.startswith("internal error: ")
    assert len(lab.results()) == len(lab.runs()) == 18
    assert most_at_once(runs_of(lab, "b")) == 1
    assert (lab.state(command), stored_failures()) == ("COMPLETED", [])


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE probes SET tries = '7' WHERE device = 'b'",
        "UPDATE probed_activations SET plan = 'not JSON'",
        "UPDATE probed_devices SET job = '{}' WHERE id = 'b'",
    ],
)
def test_what_can_be_rebuilt_costs_no_slot(lab, damage):
    lab.activate(devices="ab", window=120)
    sql(damage)
    assert run_despite(lab, ValidationError) == 1
    assert lab.statuses() == ["ok"] * 8


def test_a_practice_runs_rebuilt_plan_still_tags_its_tests_for_the_test_server(lab, monkeypatch):
    monkeypatch.setattr(witness, "_ask", lambda diagnostic, transfer: transfer)
    wanted = definition()
    with db.transaction() as tx:
        definitions.create(tx, [Definition.model_validate(wanted)], TESTER, practice=True)
    lab.resume(wanted)
    sql("UPDATE probed_activations SET plan = 'not JSON'")
    assert run_despite(lab, ValidationError) == 1
    assert ["tag=" in run.diagnostic.target for run in lab.runs("download", "upload")] == [True, True]


def test_a_device_that_always_raises_loses_each_slot_with_a_cause_until_it_stops(lab, monkeypatch):
    advance_device = batch.advance_device

    def broken(current, device, completed):
        advance_device(current, device, completed)  # So there is something to roll back.
        if device.id == "b" and lab.elapsed < 170:
            raise ZeroDivisionError("a bug")

    monkeypatch.setattr(batch, "advance_device", broken)
    command = lab.activate(devices="abc", window=300)
    assert run_despite(lab, ZeroDivisionError) == 3  # Once in each latency slot.
    pings = lab.results(location_id="b", kind="latency")
    assert slot_numbers(pings, command.starts_at, 60) == [0, 1, 2, 3, 4]
    assert [ping.detail for ping in pings] == ["internal error: ZeroDivisionError: a bug"] * 3 + [None] * 2
    assert lab.statuses().count("ok") == len(lab.runs()) == 18
    assert lab.state(command) == "COMPLETED"


def test_a_response_that_raises_fails_its_slot_and_the_test_is_not_run_again(lab):
    outcome = lab.routers.outcome
    lab.routers.outcome = lambda run: (
        Transfer("?", "?", 5) if run.diagnostic.kind == "upload" else outcome(run)
    )
    lab.activate(window=240)
    assert run_despite(lab, TypeError) == 1
    assert [(r.kind, r.detail[:25]) for r in lab.results(status="failed")] == [
        ("upload", "internal error: TypeError")
    ]
    assert len(lab.results()) == len(lab.runs()) == 6


def test_an_error_that_does_not_recur_blames_no_device(lab):
    def once(*arguments):
        monkeypatch.undo()
        raise TimeoutError

    lab.activate(window=120)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(batch, "advance_device", once)
        assert run_despite(lab, TimeoutError, 60) == 1
    assert stored_failures() == []


def test_an_activation_whose_end_cannot_be_reported_holds_up_no_other(lab, monkeypatch):
    bad, good = lab.activate("bad", devices="a"), lab.activate("good", devices="b")
    lab.run(lambda: len(lab.results()) == 10)  # Every slot, with well over ten seconds of the window left.
    ingest = runner.ingest

    def broken(tx, reports, *arguments, **options):
        if bad.activation_id in [report["activation_id"] for report in reports] and lab.now == good.ends_at:
            raise ZeroDivisionError
        return ingest(tx, reports, *arguments, **options)

    monkeypatch.setattr(runner, "ingest", broken)
    lab.now = good.ends_at
    with pytest.raises(ZeroDivisionError):
        lab.run_batch()
    assert (lab.state(bad), lab.state(good)) == ("RUNNING", "COMPLETED")
    assert [failure.campaign_id for failure in stored_failures()] == [bad.campaign_id]
    lab.run()
    assert lab.state(bad) == "COMPLETED"

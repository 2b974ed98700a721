"""Our scripts in GenieACS when they time out, and when they are those of an earlier release."""

from pathlib import Path

import pytest

from fcc_models.definition import Definition
from fcc_models.refusal import Refusal
from fcc_workers.acs.genieacs import install, tasks
from fcc_workers.prober.gateway import START_BROKE_OFF, Cause, Failure
from tests.support.genieacs.campaign import definition
from tests.support.genieacs.diagnosing import WITHIN, collected, diagnostic, measure, preset_faults, started
from tests.support.wait import wait_for

RELEASED_START = Path(__file__).with_name("released_start.js")


@pytest.fixture
def time_out(genieacs):
    """A statement that is cut off. The stand-in has no time limit, so there it raises what GenieACS would."""
    return "for (;;);" if genieacs.real else 'throw new Error("Script execution timed out after 50ms");'


def test_a_start_that_is_cut_off_is_repeated_only_before_its_fence(genieacs, nbi, gateway, router, time_out):
    script = install.parts()["provisions", "fcc_start"]["script"]
    for place, condition in (
        ("// All of the above", "number === 5 && inputs.Timeout === 200"),  # The second try sets 201.
        ("declare(`${object}.DiagnosticsState`, null", "number === 6"),
        ("// From here on", "number === 7"),
    ):
        script = script.replace(place, f"if ({condition}) {time_out}\n{place}")
    nbi.send("PUT", "provisions", "fcc_start", content=script)
    genieacs.settle()
    assert measure(gateway, diagnostic(router, number=5)).answered == 1
    assert gateway.start(diagnostic(router, number=6), WITHIN) == tasks.SCRIPT_TIMEOUT
    router.hangs = True
    started(gateway, router, unarmed := diagnostic(router, "download", 7))
    assert (gateway.collect([unarmed]), gateway.refresh(unarmed)) == ([None], START_BROKE_OFF)
    assert [run.inputs.get("Timeout") for run in router.runs] == ["201", None]


def test_a_script_timeout_costs_at_most_its_own_test(genieacs, nbi, gateway, connect, time_out):
    collecting, starting = connect(), connect()
    collecting.counters_stuck_at = gateway.counters(collecting.id).received
    gateway.counters(collecting.id)
    for name, condition in (("fcc_collect", "!args[0]"), ("fcc_start", "args[1] === 5")):
        script = install.parts()["provisions", name]["script"]
        nbi.send("PUT", "provisions", name, content=f"if ({condition}) {time_out}\n{script}")
    nbi.send("PUT", "provisions", "fcc_survey", content=time_out)
    genieacs.settle()
    assert gateway.counters(collecting.id).received == collecting.counters_stuck_at
    sessions = starting.sessions
    assert (gateway.counters(starting.id), starting.sessions) == (
        tasks.SCRIPT_TIMEOUT,
        sessions + tasks.TRIES,
    )
    assert gateway.start(diagnostic(starting, number=5), WITHIN) == tasks.SCRIPT_TIMEOUT
    started(gateway, collecting, first := diagnostic(collecting))
    wait_for(lambda: preset_faults(nbi, collecting.id))
    install.install(nbi)
    genieacs.settle()
    assert (gateway.collect([first]), gateway.refresh(first)) == ([None], None)
    assert collected(gateway, first).answered == 1
    assert [measure(gateway, diagnostic(r, number=11)).answered for r in (collecting, starting)] == [1, 1]
    assert preset_faults(nbi, collecting.id) == []


def test_an_uninstall_passes_over_the_fault_of_a_device_in_session(genieacs, nbi, gateway, router, time_out):
    nbi.send("PUT", "provisions", "fcc_collect", content=time_out)
    genieacs.settle()
    started(gateway, router, diagnostic(router))
    wait_for(lambda: preset_faults(nbi, router.id))
    with router.held_in_session():
        assert install.uninstall(nbi) >= 1


def test_the_first_releases_scripts_are_named_as_old_until_they_are_upgraded(genieacs, nbi, gateway, router):
    nbi.send("PUT", "provisions", "fcc_start", content=RELEASED_START.read_text())
    nbi.send("DELETE", "provisions", "fcc_survey")
    nbi.send("DELETE", "virtual_parameters", "fcc_surveyed")
    genieacs.settle()
    assert gateway.start(diagnostic(router), WITHIN) == gateway.counters(router.id) == install.NOT_INSTALLED
    with pytest.raises(Refusal, match="run `fcc genieacs install`"):
        next(gateway.preflight(Definition(**definition([router]))))
    assert [name for _, name in install.install(nbi)] == ["fcc_surveyed", "fcc_start", "fcc_survey"]
    genieacs.settle()
    assert measure(gateway, diagnostic(router, number=11)).answered == len(router.runs) == 1
    assert gateway.counters(router.id).received


@pytest.mark.parametrize(
    ("name", "message", "failure"),
    [
        ("Error", "Script execution timed out after 50ms", tasks.SCRIPT_TIMEOUT),
        ("Unsupported", "it has: none", Failure(Cause.UNSUPPORTED, "it has: none")),
        ("Error", "it is busy", Failure(Cause.DEVICE_ERROR, "it is busy (script.Error)")),
    ],
)
def test_a_scripts_fault_reads_alike_from_genieacs_1_2_and_1_3(name, message, failure):
    forms = (
        {"code": f"script.{name}", "message": message},
        {"code": "script", "message": f"{name}: {message}"},
    )
    assert [tasks.Fault(_id="F", **form).failure for form in forms] == [failure, failure]


def test_an_input_at_which_a_start_was_cut_off_is_not_taken_for_refused(
    genieacs, nbi, gateway, connect, time_out
):
    script, place = install.parts()["provisions", "fcc_start"]["script"], "declare(path, null, { value });"
    nbi.send(
        "PUT",
        "provisions",
        "fcc_start",
        content=script.replace(place, f"if (!was_cut_off) {time_out}\n{place}"),
    )
    genieacs.settle()
    router = connect(leftovers={"DSCP": 8})
    assert measure(gateway, diagnostic(router)).answered == 1
    assert router.runs[0].inputs["DSCP"] == "0"

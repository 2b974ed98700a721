"""No test twice, late, or taken for another."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fcc_workers.acs.genieacs import tasks
from fcc_workers.acs.genieacs.devices import find
from fcc_workers.acs.genieacs.gateway import GenieAcs
from fcc_workers.acs.genieacs.inputs import start_call, stop_call
from fcc_workers.acs.genieacs.nbi import Nbi, Record
from fcc_workers.prober.gateway import Cause, Failure, Fenced
from tests.support.genieacs.diagnosing import WITHIN, collected, diagnostic, measure, session, started
from tests.support.genieacs.proxy import is_task
from tests.support.wait import wait_for

PING = "Device.IP.Diagnostics.IPPing"


@pytest.fixture
def late(nbi):
    """Runs a script as a task that was long on its way, past the gateway's own look at the fence."""

    def late(call, asked):
        device = find(nbi, [asked.device])[asked.device]
        assert tasks.run(nbi, device, "late", call(device, asked)) is None

    return late


def left_behind(nbi, router):
    return [row for rows in ("tasks", "faults") for row in nbi.find(rows, Record, {"device": router.id})]


def test_a_repeated_or_delayed_start_does_nothing(gateway, either, late):
    old, new = diagnostic(either, number=9), diagnostic(either)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(gateway.start, [new] * 3, [WITHIN] * 3)) == [None] * 3
    result = collected(gateway, new)
    assert (gateway.start(new, WITHIN), gateway.start(old, WITHIN)) == (None, Fenced(10))
    late(start_call, new)
    late(start_call, old)
    session(either)
    assert (len(either.runs), gateway.collect([new])) == (1, [result])


def test_a_link_lost_after_the_order_does_not_run_the_test_again(gateway, router):
    router.drops_link_on = "Requested"
    started(gateway, router, diagnostic(router)).finished.wait()
    session(router)
    assert len(router.runs) == 1


def test_an_offline_device_does_not_run_the_test_when_it_returns(gateway, nbi, router):
    router.offline = True
    assert gateway.start(diagnostic(router), WITHIN).cause == Cause.OFFLINE
    assert left_behind(nbi, router) == []
    session(router)
    assert router.runs == []


def test_a_device_that_never_calls_back_is_offline_and_does_not_run_it_later(gateway, router, monkeypatch):
    monkeypatch.setattr(tasks, "CALL_BACK_SECONDS", 0)
    router.slow_to_call, asked = True, diagnostic(router)
    assert (gateway.start(asked, 0.5) or collected(gateway, asked)) == tasks.NO_CALL_BACK
    session(router)
    assert router.runs == []


def test_a_device_that_calls_back_after_its_starts_time_is_blamed_and_not_the_acs(gateway, router):
    router.call_back_seconds, asked = 4, diagnostic(router)
    assert (gateway.start(asked, 0.3) or collected(gateway, asked)) == tasks.NO_CALL_BACK


def test_a_refused_start_is_not_tried_again_behind_our_back(gateway, nbi, router):
    router.faults_on = "Requested"
    failure = gateway.start(diagnostic(router), WITHIN)
    assert failure == Failure(Cause.DEVICE_ERROR, "Internal error (cwmp.9002)")
    assert left_behind(nbi, router) == []
    router.faults_on = None
    assert measure(gateway, diagnostic(router, number=11)).answered == len(router.runs) == 1


def test_a_start_held_up_on_its_way_past_its_time_does_nothing(proxy, router, monkeypatch):
    monkeypatch.setattr(tasks, "SESSION_SECONDS", -59.8)  # so that only this request gives up at once
    proxy.trouble, proxy.when, asked = "slow", is_task, diagnostic(router)
    assert GenieAcs(Nbi.at(proxy.url, timeout=60)).start(asked, 0.1) is None
    proxy.released.set()
    wait_for(lambda: any(map(is_task, proxy.passed)))
    session(router)
    assert router.runs == []


def test_a_start_whose_answer_was_lost_still_gives_its_result(proxy, router):
    proxy.trouble, proxy.when = "answer lost", is_task
    assert (
        measure(GenieAcs(Nbi.at(proxy.url, timeout=20)), diagnostic(router)).answered == len(router.runs) == 1
    )


@pytest.mark.parametrize("ahead", [-3600, 0, 3600])
def test_expiry_is_by_the_acs_clock(proxy, ahead):
    proxy.clock_ahead, nbi = ahead, Nbi.at(proxy.url, timeout=20)
    began = time.time()
    nbi.send("GET", "presets")
    assert began + ahead - 1 <= nbi.now().timestamp() <= 2 * time.time() - began + ahead + 1
    assert ahead or not nbi.skew


def test_the_last_tests_result_is_not_read_as_the_next_ones(gateway, either):
    first, second = diagnostic(either), diagnostic(either, number=11)
    measure(gateway, first)
    assert gateway.collect([second])[0].cause == Cause.ACS_UNREACHABLE
    either.hangs = True
    started(gateway, either, second)
    assert gateway.refresh(second) is None
    assert gateway.collect([first, second]) == [None, None]


def test_old_figures_are_not_taken_when_someone_else_reads_only_the_state(gateway, router, late):
    router.lies = {"AverageResponseTimeDetailed": 11_000}
    measure(gateway, diagnostic(router))
    router.lies, router.loses_event = {"AverageResponseTimeDetailed": 99_000}, True
    started(gateway, router, asked := diagnostic(router, number=11)).finished.wait()
    late(lambda *_: ["fcc_read", False, f"{PING}.DiagnosticsState"], asked)
    assert gateway.collect([asked]) == [None]
    gateway.refresh(asked)
    assert collected(gateway, asked).milliseconds == 99


def test_a_test_by_time_is_not_read_as_one_by_size_when_someone_else_reads_part_of_it(gateway, connect, late):
    router = connect("no TestBytesSent")
    router.loses_event = True
    started(gateway, router, asked := diagnostic(router, "upload")).finished.wait()
    names = "DiagnosticsState", "UploadURL", "TestFileLength", "BOMTime", "EOMTime"
    late(lambda *_: ["fcc_read", False, *(f"{router.layout.objects['upload']}.{n}" for n in names)], asked)
    assert gateway.collect([asked]) == [None]
    gateway.refresh(asked)
    assert collected(gateway, asked).bytes == pytest.approx(router.network.seen(router)[0].bytes, rel=0.05)


def test_a_device_that_falls_silent_in_mid_test_has_timed_out_and_is_not_offline(gateway, router):
    router.hangs = True
    started(gateway, router, asked := diagnostic(router, "download"))
    router.offline = True
    assert gateway.refresh(asked).cause == Cause.TIMED_OUT
    assert gateway.refresh(diagnostic(router, "download", 11)).cause == Cause.OFFLINE  # It never began.


def test_someone_elses_ping_is_not_taken_for_ours(gateway, router):
    router.lies = {"Host": "support.example"}
    assert "someone else's" in measure(gateway, diagnostic(router)).detail


@pytest.mark.parametrize("kind", ["download", "upload", "latency"])
def test_a_stop_aborts_the_running_test(gateway, either, kind):
    either.hangs = kind == "latency"
    run = started(gateway, either, asked := diagnostic(either, kind, seconds=60))
    assert gateway.stop(asked) is None
    assert run.aborted.is_set()


def test_a_late_stop_leaves_a_newer_test_alone(gateway, router, late):
    old = diagnostic(router, "download", 9)
    run = started(gateway, router, diagnostic(router, "download", seconds=60))
    assert gateway.stop(old) is None
    late(stop_call, old)
    assert not run.aborted.is_set()


@pytest.mark.parametrize("offline", [False, True])
def test_a_stop_bars_a_start_that_it_overtook(gateway, router, late, offline):
    router.offline, asked = offline, diagnostic(router)
    assert gateway.stop(asked) is None
    router.offline = False
    late(start_call, asked)
    session(router)
    assert router.runs == []


def test_a_stop_is_not_certain_while_the_running_device_is_out_of_reach(gateway, router):
    run = started(gateway, router, asked := diagnostic(router, "download", seconds=60))
    router.offline = True
    assert gateway.stop(asked).cause == Cause.OFFLINE
    session(router)
    assert run.aborted.is_set()

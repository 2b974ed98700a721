"""Every slot ends in exactly one result, whatever crashes, repeats or stops."""

import random
from datetime import UTC, datetime

from fcc_workers.prober.gateway import Cause, Failure
from fcc_workers.prober.plan import seconds
from tests.support.lab import definition, most_at_once, slot_numbers


def open_window():
    """A schedule whose only window opened a moment ago, and that instant."""
    opens = datetime.now(UTC).replace(microsecond=0)
    return {"cron": "* * * * * *", "from": opens.isoformat(), "until": opens.isoformat()}, opens


def test_each_slot_gives_one_measurement_and_the_activation_completes(lab):
    command = lab.activate(window=300, speed_every=150)
    assert lab.state(command) == "RUNNING"
    lab.run(299)
    assert lab.state(command) == "RUNNING"
    lab.run()
    assert lab.state(command) == "COMPLETED"
    assert slot_numbers(lab.results(kind="latency"), command.starts_at, 60) == [0, 1, 2, 3, 4]
    for kind in ("download", "upload"):
        assert slot_numbers(lab.results(kind=kind), command.starts_at, 150) == [0, 1]
    assert {(r.status, r.simulated, r.detail) for r in lab.results()} == {("ok", False, None)}
    assert {(r.bytes, r.ended_at - r.started_at, r.target) for r in lab.results(kind="upload")} == {
        (1_000_000, seconds(15), "speed.test")
    }
    assert len(lab.runs()) == 9


def test_crashes_before_and_after_any_call_double_no_test_and_lose_no_slot(lab):
    luck = random.Random(1)
    lab.dies_before = lab.dies_after = lambda call: luck.random() < 0.15
    command = lab.activate(devices="abcd", window=240)
    lab.run()
    for device in "abcd":
        for kind, every in (("latency", 60), ("download", 240), ("upload", 240)):
            found = lab.results(location_id=device, kind=kind)
            assert slot_numbers(found, command.starts_at, every) == list(range(240 // every))
        runs = [run for run in lab.runs() if run.diagnostic.device == device]
        assert most_at_once(runs) == 1
        assert len(runs) == lab.statuses(location_id=device).count("ok")


def test_a_start_that_died_with_its_worker_is_made_again(lab):
    deaths = iter([True])
    lab.dies_before = lambda call: next(deaths, False)
    lab.activate()
    lab.run()
    assert lab.statuses() == ["ok"] * 5


def test_slots_of_an_outage_are_failed_and_not_run_late(lab):
    command = lab.activate(window=240)
    lab.now += seconds(125)
    lab.run()
    pings = lab.results(kind="latency")
    assert slot_numbers(pings, command.starts_at, 60) == [0, 1, 2, 3]
    assert [ping.detail for ping in pings] == ["not tried: no probe worker got to it in time"] * 2 + [
        None
    ] * 2
    assert len(lab.runs("latency")) == 2


def test_a_start_in_a_slots_last_millisecond_gives_a_result_inside_that_slot(lab):
    schedule, opens = open_window()
    lab.now = opens + seconds(59.9995)
    lab.activate(window=180, schedule=schedule)
    lab.now += seconds(61)
    lab.run()
    assert slot_numbers(lab.results(kind="latency"), opens, 60) == [0, 1, 2]


def test_slots_count_from_the_opening_and_those_before_the_start_give_nothing(lab):
    schedule, opens = open_window()
    lab.now = opens + seconds(130)
    lab.activate(window=240, schedule=schedule)
    lab.run()
    assert slot_numbers(lab.results(kind="latency", status="ok"), opens, 60) == [2, 3]
    assert lab.statuses() == ["ok"] * 4


def test_no_test_runs_past_the_end(lab):
    command = lab.activate(window=130, speed_every=120)
    lab.run()
    assert max(run.ends_at for run in lab.runs()) <= command.ends_at
    assert [result.detail for result in lab.results(kind="upload")] == [
        None,
        "not tried: the test would have run past the activation's end",
    ]


def test_a_repeated_or_overtaken_command_does_nothing(lab):
    command = lab.activate()
    lab.run(70)
    lab.accept(command)
    lab.accept(command._replace(type="STOP", definition=None))
    lab.run(50)
    assert lab.statuses(kind="latency") == ["ok"] * 2
    lab.accept(lab.pause(command))
    lab.accept(command)
    lab.run()
    assert lab.statuses(kind="latency") == ["ok"] * 2


def test_stopped_is_reported_only_after_the_running_test_is_aborted(lab):
    command = lab.activate()
    lab.run(lambda: lab.runs("download"))
    lab.routers.stop = lambda diagnostic: Failure(Cause.ACS_UNREACHABLE, "down")
    lab.accept(lab.pause(command))
    started = len(lab.runs())
    lab.run(5)
    assert lab.state(command) == "STOPPING"
    del lab.routers.stop
    lab.run(3)
    assert lab.state(command) == "STOPPED"
    assert lab.runs("download")[0].aborted
    lab.run()
    assert len(lab.runs()) == started
    assert not lab.results(kind="download")


def test_a_resumed_campaign_takes_up_the_open_slots_and_no_others(lab):
    schedule, opens = open_window()
    first = lab.activate(schedule=schedule)
    lab.run(lambda: lab.runs("download"))
    lab.run(lambda: lab.runs("download")[0].ends_at < lab.now and lab.in_flight)
    assert lab.statuses(kind="latency") == ["ok"]
    lab.accept(lab.pause(first))  # The download's outcome is on its way to the next batch.
    second = lab.resume(definition(schedule=schedule))
    lab.run()
    assert (lab.state(first), lab.state(second)) == ("STOPPED", "COMPLETED")
    assert slot_numbers(lab.results(kind="latency"), opens, 60) == [0, 1, 2]
    assert [result.activation_id for result in lab.results(kind="download")] == [second.activation_id]
    assert lab.statuses() == ["ok"] * 5


def test_a_stop_still_closes_the_slots_that_ended_before_it(lab):
    command = lab.activate()
    lab.now += seconds(130)
    lab.accept(lab.pause(command))
    lab.run()
    assert [(result.kind, result.status) for result in lab.results()] == [("latency", "failed")] * 2
    assert (lab.state(command), lab.runs()) == ("STOPPED", [])


def test_numbers_go_on_above_a_fence_that_the_database_does_not_know(lab):
    lab.routers.fences["a"] = 2_000_000_000
    lab.activate()
    lab.run()
    assert lab.statuses() == ["ok"] * 5
    assert [run.diagnostic.number for run in lab.runs()] == [2_000_000_001 + n for n in range(5)]


def test_a_batch_takes_as_many_statements_for_500_devices_as_for_5(lab, statements):
    counts = []
    for size in (5, 500):
        lab.now = None
        lab.activate(f"c{size}", devices=[f"{size}-{n}" for n in range(size)], window=60)
        lab.now += seconds(1000)
        statements.clear()
        lab.run_batch()
        counts.append(len(statements))
    assert len(lab.results()) == 3 * 505
    assert counts[0] == counts[1]


def test_slots_that_pass_while_calls_hang_are_lost_to_the_acs_and_not_to_the_workers(lab):
    lab.activate(latency_every=10, test=1)
    lab.run(lambda: lab.runs("latency"))
    hung = Failure(Cause.ACS_UNREACHABLE, "no answer")
    lab.routers.collect = lambda diagnostics: [hung] * len(diagnostics)
    lab.routers.counters = lab.routers.refresh = lab.routers.stop = lambda _: hung
    lab.routers.start = lambda diagnostic, within: hung
    lab.response_seconds = lambda call: 6
    lab.run()
    assert {ping.detail for ping in lab.results(kind="latency")} == {"ACS unreachable: no answer"}

"""The prober's gateway on one side, a box's calls over HTTP on the other, and the box's row between them."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from zipfile import ZipFile

import pytest

from fcc_models.causes import Cause
from fcc_models.definition import Definition
from fcc_workers import db
from fcc_workers.acs import registry
from fcc_workers.acs.boxes import gateway as gateway_module
from fcc_workers.acs.boxes.gateway import NO_COUNTERS, NO_OUTCOME, NOT_STORED, OFFLINE, UNKNOWN, Boxes
from fcc_workers.prober.gateway import Diagnostic, Failure, Fenced, Ping, Undelivered
from fcc_workers.services import boxes
from fcc_workers.web.boxes import WaitingBoxes
from tests.support import lab as labs
from tests.support.box import box_in_thread
from tests.support.speed_server import speed_server
from tests.support.views import wrong
from tests.support.wait import wait_for
from tests.support.web import words
from tests.support.world import at

gateway = Boxes()
PRIVATE_PING = {"download_url": "http://a/b", "upload_url": "http://a/b", "ping_host": "10.0.0.1"}


def diagnostic(number=7, kind="latency", device="a", target="127.0.0.1"):
    return Diagnostic(device, number, kind, target, 1, 25, at(11))


def collect(*arguments, **options):
    [outcome] = gateway.collect([diagnostic(*arguments, **options)])
    return outcome


@pytest.fixture
def add(program):
    return lambda name: program.post("/FCC/add-box", json={"name": name}).json()["token"]


@pytest.fixture
def call(stranger, add, world, monkeypatch):
    """`call(**said)` is one call of the box `a`, or of the one whose token is given. None is held."""
    monkeypatch.setattr(boxes, "HOLD_SECONDS", 0)
    own = add("a")

    def call(token=own, status=200, **said):
        sent = json.dumps({"run": "first", "version": "1.0"} | said)
        answer = stranger.post("/box/call", content=sent, headers={"Authorization": f"Bearer {token}"})
        assert answer.status_code == status, answer.text
        return answer.json()

    call.token = own
    return call


def test_an_order_holds_only_the_test_and_its_outcome_is_timed_by_our_clock(call, world):
    assert gateway.start(diagnostic(kind="upload", target="http://speed.test/up"), 10) is None
    world.wait(4)
    order = call(model="Pi")["order"]
    within = pytest.approx(5, abs=1)
    assert order == {
        "number": 7,
        "kind": "upload",
        "target": "http://speed.test/up",
        "seconds": 1,
        "within": within,
    }
    taken_at = world.now
    world.wait(20)
    assert collect(kind="upload") == Undelivered()
    call(outcome={"number": 7, "bytes": 1000, "seconds": 1.5}, model="Pi", a_newer_key=1)
    got = collect(kind="upload")
    assert (got.began_at, (got.ended_at - taken_at).total_seconds(), got.bytes, got.model) == (
        taken_at,
        1.5,
        1000,
        "Pi",
    )


def test_an_order_goes_to_one_run_of_the_box_however_often_it_is_started(call):
    gateway.start(diagnostic(), 10)
    assert call()["order"] and call()["order"]  # The first answer may have been lost.
    gateway.start(diagnostic(), 10)
    assert call(run="second")["order"] is None
    assert call(running=7) == {"order": None, "stop": False}
    call(run="second", outcome={"number": 7, "milliseconds": 1})
    call(outcome={"number": 7, "milliseconds": 20})
    call(outcome={"number": 7, "milliseconds": 30})
    gateway.start(diagnostic(), 10)
    assert call()["order"] is None
    assert collect() == Ping(1, 0, 20)
    assert gateway.start(diagnostic(6), 10) == Fenced(7)


def test_an_order_that_is_not_fetched_in_time_never_is(call, world):
    gateway.start(diagnostic(), 10)
    assert collect() is None
    world.wait(10)
    assert collect() == OFFLINE
    assert call()["order"] is None


def test_the_outcome_of_an_earlier_order_is_not_taken_for_this_ones(call):
    gateway.start(diagnostic(6), 10)
    call()
    gateway.start(diagnostic(7), 10)
    assert call(running=6) == {"order": None, "stop": True}
    assert call(outcome={"number": 6, "milliseconds": 20})["order"]["number"] == 7
    assert collect() == Undelivered()


@pytest.mark.parametrize(
    ("said", "expected"), [({"running": 7}, Undelivered()), ({}, None), ({"run": "second"}, None)]
)
def test_a_result_is_waited_for_until_the_box_calls_without_its_test(call, world, said, expected):
    gateway.start(diagnostic(), 10)
    call()
    world.wait(11)
    call(**said)
    world.wait(600)
    assert collect() == expected


def test_a_stop_bars_a_start_and_is_certain_only_once_the_box_has_ended_its_test(call):
    assert gateway.stop(diagnostic(5)) is None
    gateway.start(diagnostic(5), 10)
    assert (call()["order"], collect(5)) == (None, NOT_STORED)

    gateway.start(diagnostic(6), 10)
    assert gateway.stop(diagnostic(6)) is None
    assert (call()["order"], collect(6)) == (None, OFFLINE)

    gateway.start(diagnostic(7), 10)
    assert gateway.stop(diagnostic(6)) is None and call()["order"]
    assert gateway.stop(diagnostic()) == gateway.refresh(diagnostic()) == NO_OUTCOME
    assert call(running=7)["stop"]
    call(outcome={"number": 7, "failure": "failed"})
    assert gateway.stop(diagnostic()) is None


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ({"milliseconds": None}, Ping(0, 1, None)),
        ({"failure": "late", "detail": "x"}, Failure(Cause.OFFLINE, "x")),
        ({"failure": "refused", "detail": "x"}, Failure(Cause.UNSUPPORTED, "x")),
        ({"failure": "failed", "detail": "\0"}, Failure(Cause.DEVICE_ERROR, r"\x00")),
    ],
)
def test_what_each_outcome_means(call, outcome, expected):
    gateway.start(diagnostic(), 10)
    call()
    call(outcome={"number": 7, **outcome})
    assert collect() == expected


def test_a_token_opens_its_own_orders_and_nothing_else_until_its_box_is_removed(call, add, stranger, program):
    gateway.start(diagnostic(), 10)
    other = add("b")
    assert call(other)["order"] is None and call()["order"]
    call(other, outcome={"number": 7, "milliseconds": 1})
    assert collect() == Undelivered()
    for path in ("/FCC/boxes", "/FCC/list", "/metrics", "/boxes", "/box/%2e%2e/FCC/list"):
        answer = stranger.get(path, headers={"Authorization": f"Bearer {call.token}"})
        assert answer.status_code in (401, 404)
    assert stranger.post("/sign-in", data={"token": call.token}).status_code == 401
    assert program.post("/box/call", json={"run": "x", "version": "1"}).status_code == 401

    assert program.post("/FCC/remove-box", json={"name": "a"}).json() == {"ok": True}
    call(status=401)
    assert gateway.start(diagnostic(8), 10) == collect() == gateway.counters("a") == UNKNOWN
    assert call.token not in program.get("/FCC/audit").text


def test_a_call_that_cannot_be_true_is_refused(call):
    assert call(status=422, outcome={"number": 7, "seconds": float("inf")})["field"] == "outcome.seconds"
    call(status=413, model="x" * 10_000)


def test_counters_are_not_waited_for_from_a_box_that_is_silent_or_has_none(call, world):
    assert gateway.counters("a") == OFFLINE
    call()
    assert gateway.counters("a") == NO_COUNTERS
    world.wait(121)
    assert gateway.counters("a") == OFFLINE


def test_the_real_program_is_woken_for_its_counters_and_its_tests(url, add):
    with box_in_thread(url, add("a"), "lo") as box, speed_server() as server:
        before = wait_for(lambda: not isinstance(read := gateway.counters("a"), Failure) and read)
        gateway.start(diagnostic(kind="download", target=f"{server.url}/download/{{bytes}}"), 10)
        moved = wait_for(lambda: getattr(collect(kind="download"), "bytes", None), timeout=20)
        after = gateway.counters("a")
    gateway.start(diagnostic(8), 0)  # Ends the call that is still held.
    box.thread.join(60)
    assert after.received - before.received >= moved > 10**6
    assert after.path == before.path and after.at > before.at


def test_a_held_call_takes_no_order_and_no_connection(call, world, monkeypatch):
    """Its line may have been cut meanwhile, and the slot is then lost as offline."""
    monkeypatch.setattr(boxes, "HOLD_SECONDS", 60)
    arrived, hold = [], WaitingBoxes.hold
    monkeypatch.setattr(WaitingBoxes, "hold", lambda self, name: arrived.append(name) or hold(self, name))
    with ThreadPoolExecutor(20) as threads:
        held = [threads.submit(call) for _ in range(20)]
        wait_for(lambda: len(arrived) == 20 and db.engine().pool.checkedout() == 0)
        assert not any(each.done() for each in held)
        gateway.start(diagnostic(), 10)
        world.wait(10)

        def all_answered():
            world.sql("UPDATE boxes SET summoned = true")
            return all(each.done() for each in held)

        wait_for(all_answered)
    assert [each.result()["order"] for each in held] == [None] * 20


def problems(devices=("a",), **changes):
    checks = gateway.preflight(Definition.model_validate(labs.definition(devices=devices, **changes)))
    return [check.problems for check in checks]


@pytest.mark.parametrize(
    ("said", "changes", "expected"),
    [
        ({"link_mbps": 100}, {"download_mbps": 100}, None),
        ({"link_mbps": 100}, {"download_mbps": 200}, "runs at 100 Mbit/s, and the tier needs 200"),
        ({"wifi": True}, {}, "on Wi-Fi"),
        ({"has_ping": False}, {}, "has no `ping`"),
        ({}, {"targets": PRIVATE_PING}, "10.0.0.1 is private"),
        ({"allows_private": True}, {"targets": PRIVATE_PING}, None),
        ({}, {"window": 3600, "latency_every": 5}, "at most 600 pings an hour"),
        ({}, {"window": 3600, "speed_every": 300}, "at most 300 s an hour"),
        (
            {},
            {"targets": {"download_url": "ftp://a/b", "upload_url": "http://a/b", "ping_host": "a"}},
            "http://",
        ),
    ],
)
def test_preflight_names_what_would_keep_a_box_from_measuring_its_line(call, said, changes, expected):
    call(**said)  # The world's clock stands still, so this counts as its answer.
    [found] = problems(**changes)
    assert [expected in problem for problem in found] == ([True] if expected else [])


def test_preflight_tells_an_unknown_box_from_one_that_does_not_answer(call, world, monkeypatch):
    monkeypatch.setattr(gateway_module, "ANSWER_SECONDS", 0)
    call()
    world.wait(1)
    assert problems(["a", "z"]) == [[str(OFFLINE)], [str(UNKNOWN)]]


def test_a_box_has_one_queue_of_tests_under_both_its_names(lab, configure, monkeypatch):
    configure(acs="box")
    monkeypatch.setattr(lab, "gateway", registry.gateway)
    lab.activate("one")
    lab.activate("other", acs="box")
    with db.transaction() as tx:
        assert tx.exec_driver_sql("SELECT acs, id FROM probed_devices").all() == [("box", "a")]


def test_the_commands_add_list_and_remove_a_box(call, fcc_in_process, world):
    added = fcc_in_process("boxes", "add", "b", "--url", "https://fcc.example.org/")
    token = added.stdout.strip()
    assert "URL=https://fcc.example.org " in added.stderr and f"FCC_BOX_TOKEN={token}\n" in added.stderr
    subprocess.run(["sh", "-n"], input=added.stderr.partition("on it:")[2], text=True, check=True)
    assert "named 'b' already" in fcc_in_process("boxes", "add", "b").stderr
    assert "--url" in fcc_in_process("boxes", "add", "c", "--url", "http://plain.example.org").stderr
    call(token, link_mbps=1000)
    listed = json.loads(fcc_in_process("boxes", "list", "--json").stdout)
    assert [(box["name"], box["version"], box["link_mbps"], box["silent"]) for box in listed] == [
        ("a", None, None, True),
        ("b", "1.0", 1000, False),
    ]
    assert fcc_in_process("boxes", "remove", "b", "--reason", "returned").returncode == 0
    assert fcc_in_process("boxes", "remove", "b").stderr == "fcc: no box is named 'b'\n"


def test_the_page_shows_a_token_once(person, call):
    call(wifi=True)
    page = person.press(person.get("/boxes"), "Add the box", name="b")
    assert (
        "FCC_BOX_TOKEN=fccbox_" in words(page) and "Wi-Fi" in words(page) and "b Never Silent" in words(page)
    )
    assert "named 'b' already" in words(person.press(page, "Add the box", name="b"), 409)
    assert "fccbox_" not in person.get("/boxes").text
    assert "Removed the box b." in words(person.press(page, "Remove b"))


def test_anyone_may_fetch_the_program_and_its_unit(stranger):
    assert "__main__.py" in ZipFile(BytesIO(stranger.get("/box/fcc-box.pyz").content)).namelist()
    assert "DynamicUser=yes" in stranger.get("/box/fcc-box.service").text


def test_a_silent_box_is_a_problem_in_the_three_days_before_its_week(call, world, configure):
    configure(acs="simulated")
    call()
    sample = [{"location_id": "L", "subscriber_id": "S", "device": "a"}]
    world.create(acs="box", locations=sample, schedule={"week_of": "2027-01-15"})
    world.create("routers", locations=sample, schedule={"week_of": "2027-01-15"})
    world.ask("activate"), world.ask("activate", "routers")
    world.now = at(12, "17:59")
    assert wrong(world) == {}
    world.wait(60)
    said = "kansas measures within three days, and 1 of its test boxes does not call: a."
    assert wrong(world) == {"silent_boxes": said}
    call()
    world.wait(599)
    assert wrong(world) == {}

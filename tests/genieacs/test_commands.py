"""`fcc genieacs install`, `fcc genieacs uninstall` and `fcc preflight`."""

import json

import pytest

from fcc_models.definition import Definition
from fcc_workers import db
from fcc_workers.acs.genieacs import install, preflight
from fcc_workers.acs.genieacs.nbi import Record
from fcc_workers.cli.commands import genieacs as commands
from fcc_workers.engine import definitions
from tests.genieacs.campaign import definition
from tests.genieacs.diagnosing import diagnostic, measure, session

COLLECTIONS = ("provisions", "virtual_parameters", "presets")


@pytest.fixture(autouse=True)
def _settings(configure, genieacs):
    configure(acs="genieacs", acs_url=genieacs.url)


@pytest.fixture
def create(database):
    def create(given):
        with db.transaction() as tx:
            definitions.create(tx, [Definition(**given)], "test")

    return create


def installed(nbi):
    return [
        f"{name}/{row.id}" for name in COLLECTIONS for row in nbi.find(name, Record, {}) if "fcc" in row.id
    ]


def test_install_mends_only_what_differs(genieacs, nbi, fcc, capsys, monkeypatch):
    assert fcc("genieacs", "install").stdout == "Already installed: nothing changed.\n"
    nbi.send("PUT", "provisions", "fcc_stop", content="// an older version")
    monkeypatch.setattr(commands.time, "sleep", (slept := []).append)
    commands.install(as_json=True)
    monkeypatch.undo()
    genieacs.settle()
    assert json.loads(capsys.readouterr().out)["written"] == ["provisions/fcc_stop"]
    assert (install.outdated(nbi), install.CACHE_SECONDS in slept) == ({}, True)


def test_uninstall_leaves_nothing_of_ours_and_all_of_the_carriers(nbi, gateway, router, fcc):
    nbi.send("POST", "devices", router.id, "tags", "theirs")
    router.offline = True
    gateway.counters(router.id)
    nbi.send(
        "POST", "devices", router.id, "tasks", expect=[202], json={"name": "refreshObject", "objectName": ""}
    )
    assert len(installed(nbi)) == 7
    assert fcc("genieacs", "uninstall").returncode == 0
    assert installed(nbi) == []
    assert nbi.find("devices", Record, {"_id": router.id}, "_tags")[0].model_extra == {"_tags": ["theirs"]}
    assert [task.name for task in nbi.find("tasks", Record, {"device": router.id})] == ["refreshObject"]


def test_nothing_of_ours_touches_a_device_without_the_tag(nbi, gateway, router):
    measure(gateway, diagnostic(router))
    nbi.send("DELETE", "devices", router.id, "tags", install.TAG)
    ping, plan = router.layout.objects["latency"], json.dumps({"sized": {"Host": "other"}})
    calls = [
        ["fcc_start", ping, 11, plan],
        ["fcc_stop", 10, f"{ping}.Host", "other"],
        ["fcc_read", True, f"{ping}.*"],
        ["fcc_collect", True, ping],
    ]
    for call in calls:
        task = {"name": "provisions", "provisions": [call]}
        nbi.send("POST", "devices", router.id, "tasks", expect=[202], json=task)
    router.asked.clear()
    session(router)
    router.inform("8 DIAGNOSTICS COMPLETE").join()
    assert router.asked == []


def test_preflight_says_what_each_device_lacks(connect, create, fcc):
    old, new, away, pingless, stuck = routers = [
        connect("TR-098"),
        *(connect() for _ in range(3)),
        connect("TR-098"),
    ]
    lan_only = connect(wan=2)
    away.offline, stuck.counters_stuck_at = True, 2**32 - 1
    pingless.remove("latency")
    given = definition([*routers, lan_only])
    given["locations"].append({"location_id": "gone", "subscriber_id": "S", "device": "[red]NONE"})
    create(given)
    done = fcc("preflight", "rig", "--json")
    answer = json.loads(done.stdout)
    columns = ("known", "online", "data_model", "download", "latency", "counters")
    causes = [[problem.partition(":")[0] for problem in row["problems"]] for row in answer["locations"]]
    assert [tuple(map(row.get, columns)) for row in answer["locations"]] == [
        (True, True, "TR-098", "by size", "yes", "move"),
        (True, True, "TR-181", "by time", "yes", "move"),
        (True, False, "TR-181", None, None, None),
        (True, True, "TR-181", "by time", "no", "move"),
        (True, True, "TR-098", "by size", "yes", "stuck"),
        (True, True, "TR-181", "by time", "yes", "none"),
        (False, None, None, None, None, None),
    ]
    assert causes == [[], [], ["offline"], ["unsupported"], [], [], ["unknown device"]]
    assert (done.returncode, answer["ok"], old.runs, new.runs) == (1, False, [], [])


def test_preflight_prints_a_table_and_exits_0_for_a_ready_sample(router, create, fcc):
    create(definition([router]))
    done = fcc("preflight", "rig")
    row = next(line for line in done.stdout.splitlines() if router.serial in line)
    assert " ".join(row.split()[2:]) == "yes yes Sim TR-181 by time by time yes move"
    assert (
        "1 of 1 locations are ready. At 4 at a time, the speed tests take 19 s of every 3600 s."
        in done.stdout
    )
    assert done.returncode == 0


def test_preflight_wants_a_size_for_a_device_that_cannot_test_by_time(gateway, connect, monkeypatch):
    monkeypatch.setattr(preflight, "READING_SECONDS", 0)
    given = definition([connect(timed=False), connect(timed=True)])
    given["targets"]["download_url"] = given["targets"]["download_url"].format(bytes=10**9)
    by_size, by_time = preflight.examine(gateway, Definition(**given))
    assert ("{bytes}" in by_size.problems[0], by_time.problems) == (True, [])


@pytest.mark.parametrize(
    ("locations", "upload_host", "fits"),
    [(378, "a", True), (379, "a", False), (756, "b", True), (757, "b", False)],
)
def test_a_sample_must_fit_into_the_hour_on_each_test_server(router, locations, upload_host, fits):
    given = definition([router])
    given["targets"] |= {"download_url": "http://a/down", "upload_url": f"http://{upload_host}:81/up"}
    given["locations"] = [
        {"location_id": f"{n}", "subscriber_id": "S", "device": "D"} for n in range(locations)
    ]
    assert len(list(preflight.timing_problems(Definition(**given)))) == (not fits)


def test_refusals_are_one_line(proxy, router, create, configure, fcc):
    create(definition([router]))
    proxy.trouble = "401"
    configure(acs_url=proxy.url)
    answers = [fcc("preflight", "rig"), fcc("preflight", "other")]
    configure(acs="webhook")
    assert [(done.returncode, done.stderr) for done in (*answers, fcc("genieacs", "install"))] == [
        (1, "fcc: GenieACS: the NBI answered 401: check FCC_ACS_TOKEN\n"),
        (1, "fcc: no campaign is named 'other'\n"),
        (1, "fcc: this is for FCC_ACS=genieacs, and FCC_ACS is webhook\n"),
    ]

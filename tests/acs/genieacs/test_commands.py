"""`fcc genieacs install`, `fcc genieacs uninstall` and `fcc preflight`."""

import json

import pytest
import tomli_w

from fcc_models.definition import Definition
from fcc_workers import db
from fcc_workers.acs.genieacs import install, preflight, survey, tasks, upload_check
from fcc_workers.acs.genieacs.devices import find
from fcc_workers.acs.genieacs.nbi import Record
from fcc_workers.engine import definitions
from fcc_workers.services import devices
from tests.support.actor import TESTER
from tests.support.genieacs.campaign import definition
from tests.support.genieacs.diagnosing import diagnostic, measure, session

COLLECTIONS = ("provisions", "virtual_parameters", "presets")


@pytest.fixture(autouse=True)
def _settings(configure, genieacs, monkeypatch):
    configure(acs="genieacs", acs_url=genieacs.url)
    monkeypatch.setattr(preflight, "LEAST_READING_SECONDS", 0)  # Simulated counters are always up to date.
    monkeypatch.setattr(upload_check, "WAIT_SECONDS", 0.2)


@pytest.fixture
def fcc(fcc_in_process):
    return fcc_in_process


@pytest.fixture
def create(database):
    def create(given):
        with db.transaction() as tx:
            definitions.create(tx, [Definition(**given)], TESTER)

    return create


def installed(nbi):
    return [
        f"{name}/{row.id}" for name in COLLECTIONS for row in nbi.find(name, Record, {}) if "fcc" in row.id
    ]


def test_install_mends_only_what_differs(genieacs, nbi, fcc, monkeypatch):
    assert fcc("genieacs", "install").stdout == "Already installed: nothing changed.\n"
    nbi.send("PUT", "provisions", "fcc_stop", content="// an older version")
    with monkeypatch.context() as patch:
        patch.setattr(devices.time, "sleep", (slept := []).append)
        done = fcc("genieacs", "install", "--json")
    genieacs.settle()
    assert json.loads(done.stdout)["written"] == ["provisions/fcc_stop"]
    assert (install.outdated(nbi), install.CACHE_SECONDS in slept) == ({}, True)


def test_uninstall_leaves_nothing_of_ours_and_all_of_the_carriers(nbi, gateway, router, fcc):
    nbi.send("POST", "devices", router.id, "tags", "theirs")
    router.offline = True
    gateway.counters(router.id)
    nbi.send(
        "POST", "devices", router.id, "tasks", expect=[202], json={"name": "refreshObject", "objectName": ""}
    )
    assert len(installed(nbi)) == 10
    assert fcc("genieacs", "uninstall").returncode == 0
    assert installed(nbi) == []
    assert nbi.find("devices", Record, {"_id": router.id}, "_tags")[0].model_extra == {"_tags": ["theirs"]}
    assert [task.name for task in nbi.find("tasks", Record, {"device": router.id})] == ["refreshObject"]


def test_nothing_of_ours_touches_a_device_without_the_tag(nbi, gateway, router):
    measure(gateway, diagnostic(router))
    nbi.send("DELETE", "devices", router.id, "tags", install.TAG)
    ping, plan = router.layout.objects["latency"], json.dumps({"required": {"Host": "other"}, "identity": []})
    calls = [
        ["fcc_start", ping, 11, plan],
        ["fcc_stop", 10, f"{ping}.Host", "other"],
        ["fcc_read", True, f"{ping}.*"],
        ["fcc_collect", True, ping],
        ["fcc_survey", 1, json.dumps({"names": [f"{ping}.*"], "values": []})],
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
    lan_only = connect(wan_named_by=())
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
    assert answer["locations"][4]["wan_counter"] == f"{stuck.wan_counters[0]}Received"
    assert causes == [[], [], ["offline"], ["unsupported"], [], [], ["unknown device"]]
    assert [row["cause"] for row in answer["locations"]] == [next(iter(found), None) for found in causes]
    assert (done.returncode, answer["ok"], old.runs, new.runs) == (1, False, [], [])


def test_preflight_prints_a_table_and_exits_0_for_a_ready_sample(router, create, fcc):
    create(definition([router]))
    done = fcc("preflight", "rig")
    row = next(line for line in done.stdout.splitlines() if router.serial in line)
    assert " ".join(row.split()[2:]) == "online Sim, TR-181 by time by time yes move"
    assert (
        "1 of 1 locations are ready. At 4 at a time, the speed tests take 19 s of every 3600 s."
        in done.stdout
    )
    assert f"{router.serial}: WAN counter Device.IP.Interface.3.Stats.BytesReceived" in done.stdout
    assert done.returncode == 0


def test_preflight_wants_a_size_for_a_device_that_cannot_test_by_time(gateway, connect):
    given = definition([connect(timed=False), connect(timed=True)])
    given["targets"]["download_url"] = given["targets"]["download_url"].format(bytes=10**9)
    by_size, by_time = gateway.preflight(Definition(**given))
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
    assert len(list(devices.timing_problems(Definition(**given)))) == (not fits)


def test_refusals_are_one_line(proxy, router, create, configure, fcc):
    create(definition([router]))
    proxy.trouble = "401"
    configure(acs_url=proxy.url)
    answers = [fcc("preflight", "rig"), fcc("preflight", "other")]
    configure(acs="webhook")
    assert [(done.returncode, done.stderr) for done in (*answers, fcc("genieacs", "install"))] == [
        (1, "fcc: GenieACS: the NBI answered 401: check the ACS's token\n"),
        (1, "fcc: no campaign is named 'other'\n"),
        (1, "fcc: this is for FCC_ACS=genieacs, and FCC_ACS is webhook\n"),
    ]


def test_preflight_calls_no_device_ready_that_would_give_no_true_measurement(gateway, connect):
    routers = [
        connect(lacks=("EOMTime",)),
        connect("TR-098", lacks=("TestBytesReceived", "SuccessCount")),
        connect("period in seconds"),
        connect("ping in microseconds"),
        connect(model="G-1426-MA", wan_named_by=()),
        connect("needs an interface"),
    ]
    routers[-1].parameter("upload", "Interface").writable = False
    assert [check.problems for check in gateway.preflight(Definition(**definition(routers, mbps=100)))] == [
        ["unsupported: no download test", "unsupported: no upload test"],
        ["unsupported: no download test", "unsupported: no latency test"],
        ["the EC220-G5 cannot test above 70 Mbit/s, and a pass needs 80"],
        [],
        ["its tests need an Interface, and its WAN was not found: name one in FCC_ROUTER_MODELS"],
        ["unsupported: no upload test"],
    ]


def test_preflight_names_an_https_or_overlong_url_for_each_location_of_a_device(gateway, router):
    given = definition([router])
    given["locations"].append({"location_id": "again", "subscriber_id": "S", "device": router.id})
    given["targets"] |= {
        "download_url": "https://127.0.0.1/{bytes}",
        "upload_url": f"{router.network.url}/".ljust(249, "x"),
    }
    assert [check.problems for check in gateway.preflight(Definition(**given))] == 2 * [
        [
            "download_url is https, and the device tests only over HTTP",
            "upload_url is too long: up to 264 characters, where routers take 256",
        ]
    ]


def test_preflight_shows_what_the_table_sets_and_where_it_is_wrong(connect, create, configure, tmp_path, fcc):
    ip, lan = "Device.IP.Interface", "InternetGatewayDevice.LANDevice.1.LANEthernetInterfaceConfig.1"
    entries = {
        "Right": {"wan_counter": f"{ip}.3.Stats.BytesReceived", "interface": f"{ip}.3."},
        "Lan": {"wan_counter": f"{ip}.1.Stats.BytesReceived", "interface": f"{ip}.1"},
        "Absent": {"wan_counter": f"{ip}.3.Stats.PacketsReceived", "interface": f"{ip}.2"},
        "Old": {"wan_counter": f"{lan}.Stats.BytesReceived"},
    }
    models = [{"model": name, **entry} for name, entry in entries.items()]
    (table := tmp_path / "models.toml").write_text(tomli_w.dumps({"models": models}))
    configure(router_models=table)
    routers = [connect("TR-098" if name == "Old" else "TR-181", model=name) for name in entries]
    create(definition(routers))
    lines = fcc("preflight", "rig").stdout.splitlines()
    assert f"{routers[3].serial}: the table of models sets wan_counter = {lan}.Stats.BytesReceived" in lines
    assert [line.partition(": its ")[2] for line in lines if "is wrong" in line] == [
        f"wan_counter is wrong: {ip}.1.Stats.BytesReceived is on the LAN",
        f'interface is wrong: {ip}.1 is no WAN interface that is up. Try "wan"',
        f"wan_counter is wrong: {ip}.3.Stats.PacketsReceived counts packets, not bytes",
        f'interface is wrong: {ip}.2 is no WAN interface that is up. Try "wan"',
        f"wan_counter is wrong: it has no counter at {ip}.3.Stats.PacketsReceived",
        f"wan_counter is wrong: {lan}.Stats.BytesReceived is on the LAN",
    ]


def test_preflight_learns_from_a_ping_that_its_unit_is_wrong(gateway, connect):
    routers = connect("ping in microseconds"), connect("ping in microseconds", model="AC8")
    for router in routers:
        measure(gateway, diagnostic(router))
    listed, unlisted = gateway.preflight(Definition(**definition(routers)))
    assert (listed.problems, 'ping_unit = "us"' in unlisted.problems[0]) == ([], True)


def test_preflight_neither_replaces_anothers_task_nor_leaves_its_own(nbi, gateway, router):
    router.offline = True
    found = find(nbi, [router.id])[router.id]
    with tasks.own_key(nbi, found, "preflight") as key:
        survey.run(nbi, found, key)
        other = tasks.queued(nbi, found, key)
        assert not next(gateway.preflight(Definition(**definition([router])))).online
        assert [task.id for task in nbi.find("tasks", Record, {"device": router.id})] == [other.id]


@pytest.mark.slow
def test_preflight_and_the_check_for_crosstalk_wait_for_a_router_as_long_as_a_start_does(gateway, router):
    router.call_back_seconds = 7.5
    [check] = gateway.preflight(Definition(**definition([router])))
    assert (check.online, check.counters, check.problems) == (True, "move", [])
    assert gateway.counters(router.id).received

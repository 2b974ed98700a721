"""The file of named ACSs, what a definition may name, and where its commands go."""

from contextlib import suppress

import pytest

from fcc_models.api.access import NewToken
from fcc_models.api.definitions import Definitions, Practice, Update
from fcc_models.api.reports import Reports
from fcc_models.refusal import parse
from fcc_workers.acs import bridge, named, registry, webhook
from fcc_workers.engine.passes import outbox
from fcc_workers.local import children
from fcc_workers.services import accounts, authentication, definitions, reports
from fcc_workers.settings import SettingError
from tests.support.acs import RecordingAcs
from tests.support.wait import wait_for
from tests.support.world import at, definition, result

GENIE = {"kind": "genieacs", "url": "http://127.0.0.1:9/", "token": "sesame"}
SIMULATED = {"kind": "simulated"}


def hook(acs, **more):
    return {"kind": "webhook", "url": acs.url, **more}


def sample(*acss):
    return [
        {"location_id": f"100000{n}", "subscriber_id": f"S{n}", "device": f"SN{n}", "acs": acs}
        for n, acs in enumerate(acss, 1)
    ]


@pytest.fixture
def other():
    other = RecordingAcs()
    other.start()
    yield other
    other.stop()


def carry(world):
    """One outbox tick, and the bridge for each of its messages."""
    for message in world.tick("outbox").bridge_messages:
        with suppress(webhook.AcsError, ConnectionError):
            bridge.deliver(registry.send, message["lease"], [row[0] for row in message["commands"]], print)


def received(acs):
    return [(command["campaign"], command["type"]) for command in acs.commands]


def test_the_settings_describe_default_and_the_file_the_others(configure, name_acss):
    configure(acs="simulated", acs_sessions=7)
    file = name_acss(north=GENIE | {"sessions": 3}, south=GENIE)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))  # As Notepad saves it.
    found = named.configured()
    assert {name: (acs.kind, acs.sessions) for name, acs in found.items()} == {
        "default": ("simulated", 7),
        "north": ("genieacs", 3),
        "south": ("genieacs", 7),
        "box": ("box", 20),
    }
    assert "sesame" not in repr(found)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[north]\nkind = "genieacs"\ntoken = "sesame"', "north.url: missing"),
        ('[north]\nkind = "genieacs"\nurl = "http://me:sesame#1@127.0.0.1/"', "north.url: not a valid URL"),
        ('[north]\nkind = "webhook"\nurl = "http://127.0.0.999/"', "north.url: not a valid URL"),
        ('[north]\nkind = "genieacs"\nurl = "http://127.0.0.1:75570/"', "north.url: not a valid URL"),
        ('[north]\nkind = "sesame"', "north.kind: "),
        ('[north]\nkind = "simulated"\ntokn = "sesame"', "north.tokn: "),
        ('[north]\nkind = "simulated"\ntoken = "open sesame"', "north.token: "),
        ('[north]\nkind = "simulated"\ntoken = sesame', "line 3"),
        ('[north]\nkind = "simulated"\nsessions = 0', "north.sessions: "),
        ('["north east"]\nkind = "simulated"', "north east"),
        ('token = "sesame"', "under its name"),
        ('[default]\nkind = "simulated"', "default is built in"),
        ('[box]\nkind = "simulated"', "box is built in"),
    ],
)
def test_a_bad_file_stops_a_start_with_its_cause_and_no_token(name_acss, text, cause):
    name_acss().write_text(text)
    with pytest.raises(SettingError, match=f"^FCC_ACS_FILE: .*{cause}") as raised:
        registry.check_settings()
    assert "sesame" not in str(raised.value)


def test_a_bad_url_of_default_is_named_and_not_quoted(configure):
    configure(acs="genieacs", acs_url="http://me:sesame#1@127.0.0.1/")
    with pytest.raises(SettingError, match=r"^FCC_ACS_URL: not a valid URL[^:]*$"):
        registry.check_settings()


def test_a_running_process_follows_the_file_and_outlasts_a_mistake_in_it(name_acss):
    name_acss(north=SIMULATED)
    assert list(named.configured()) == ["north", "box"]
    file = name_acss(north=SIMULATED, south=SIMULATED)
    assert list(named.configured()) == ["north", "south", "box"]
    file.write_text("[north")
    assert list(named.configured()) == ["north", "south", "box"]


@pytest.mark.parametrize(
    ("keys", "refusal"),
    [
        ({"acs": "north", "locations": sample(None, "south", "default", "box")}, None),
        ({"acs": "hook", "locations": sample(None, "hook")}, None),
        ({"locations": sample("hook", "hook")}, None),
        (
            {"acs": "nort"},
            "acs: no ACS is named 'nort'. The known ones are default, north, south, hook, sim, box",
        ),
        ({"locations": sample(None, "nort")}, "locations[1].acs: no ACS is named 'nort'"),
        ({"acs": "hook", "locations": sample(None, "north")}, "hook is a webhook, which takes only whole"),
        ({"locations": sample(None, "hook")}, "hook is a webhook, which takes only whole"),
        ({"locations": sample(None, "sim")}, "simulated and real devices never share a campaign"),
    ],
)
def test_what_a_definition_may_name(world, configure, name_acss, acs, keys, refusal):
    configure(acs="genieacs", acs_url=GENIE["url"])
    name_acss(north=GENIE, south=GENIE, hook=hook(acs), sim=SIMULATED)
    answer = world.call(definitions.create, parse(Definitions, {"definitions": [definition(**keys)]}))
    assert refusal in answer["message"] if refusal else answer["created"] == ["kansas"]


def test_without_fcc_acs_a_definition_must_name_an_acs_of_the_file(world, configure, name_acss):
    configure(acs=None)
    name_acss(north=GENIE)

    def create(**keys):
        return world.call(definitions.create, parse(Definitions, {"definitions": [definition(**keys)]}))

    assert [create()[key] for key in ("code", "field")] == ["no_default_acs", "acs"]
    assert create(locations=sample("north", "box"))["created"] == ["kansas"]


def test_a_practice_run_uses_each_locations_acs(world, name_acss):
    name_acss(north=SIMULATED, south=SIMULATED)
    world.create(acs="north", locations=sample(None, "south"))
    assert world.call(definitions.practice, parse(Practice, {"campaign": "kansas", "minutes": 1}))["ok"]
    carry(world)
    assert world.sql("SELECT acs, id FROM probed_devices ORDER BY 1") == [("north", "SN1"), ("south", "SN2")]


def test_a_campaign_with_real_results_cannot_move_to_simulated_devices(world, name_acss):
    def move_to(acs):
        return world.call(definitions.update, parse(Update, {"definitions": [definition(acs=acs)]}))

    name_acss(north=GENIE, sim=SIMULATED)
    world.ingest(result(world.running()))
    assert "kansas has real results" in move_to("sim")["message"]
    assert move_to("north")["updated"] == ["kansas"]


def test_each_acs_gets_its_own_commands_and_token(world, name_acss, acs, other):
    name_acss(north=hook(acs, token="n"), south=hook(other, token="s"), sim=SIMULATED)
    for name in ("north", "south", "sim"):
        world.create(name, acs=name), world.ask("activate", name)
    carry(world)
    assert (received(acs), received(other)) == ([("north", "ACTIVATE")], [("south", "ACTIVATE")])
    assert [each.requests[0][0]["Authorization"] for each in (acs, other)] == ["Bearer n", "Bearer s"]
    assert world.sql("SELECT DISTINCT acs FROM probes") == [("sim",)]


def test_a_stop_goes_where_its_activate_went(world, name_acss, acs, other):
    name_acss(north=hook(acs), south=hook(other))
    world.create(acs="north"), world.ask("activate"), carry(world)
    world.update(acs="south"), world.ask("stop"), world.ask("activate")
    assert [len(world.lease()), len(world.lease())] == [1, 0]  # The new ACS waits while the old one answers.
    world.wait(30)
    carry(world), carry(world)
    assert received(acs) == [("kansas", "ACTIVATE"), ("kansas", "STOP")]
    assert received(other) == [("kansas", "ACTIVATE")]


def test_the_prober_gets_its_stop_even_if_the_acs_has_become_a_webhook(world, name_acss, acs):
    name_acss(north=SIMULATED)
    world.create(acs="north"), world.ask("activate"), carry(world)
    name_acss(north=hook(acs))
    world.ask("stop"), carry(world)
    assert (received(acs), world.sql("SELECT seq FROM probed_activations")) == ([], [(2,)])


def test_a_campaign_can_leave_an_acs_that_is_down(world, name_acss, acs, other):
    name_acss(north=hook(acs), south=hook(other))
    acs.stop()
    world.create(acs="north"), world.ask("activate"), carry(world)
    world.update(acs="south"), world.ask("stop"), world.ask("activate"), world.ask("stop")
    carry(world), carry(world)
    assert received(other) == [("kansas", "ACTIVATE"), ("kansas", "STOP")]
    assert world.broken() == {}
    acs.start()
    world.wait(1)
    carry(world), carry(world)
    assert received(acs) == [("kansas", "ACTIVATE"), ("kansas", "STOP")]


def test_the_commands_of_a_removed_acs_wait_for_it(world, name_acss, acs):
    name_acss(north=hook(acs))
    world.now = at(11)
    world.create(acs="north"), world.ask("activate")
    name_acss()
    carry(world)
    assert world.sql("SELECT outcome, detail FROM commands") == [
        (None, "ConnectionError: FCC_ACS_FILE does not have the ACS north")
    ]
    name_acss(north=hook(acs))
    world.wait(1), carry(world)
    assert received(acs) == [("kansas", "ACTIVATE")]


@pytest.mark.parametrize("woken", [False, True])
def test_the_outbox_passes_over_a_busy_route(world, woken):
    for name in ("north", "south"):
        world.create(name, acs=name), world.ask("activate", name)
    claimed = world.do(outbox.claim, world.now, 1, None, busy=["north"], woken=woken)
    assert [due.route for due in claimed.values()] == ["south"]


def test_an_error_does_not_quote_a_token_that_the_acs_echoes(world, name_acss, acs, monkeypatch):
    name_acss(north=hook(acs, token="sesame"))
    monkeypatch.setattr(acs, "answer", lambda headers, _: (401, f"bad {headers['Authorization']}"))
    world.create(acs="north"), world.ask("activate"), carry(world)
    [(detail,)] = world.sql("SELECT detail FROM commands")
    assert detail.endswith('answered 401: "bad Bearer [hidden]"')


@pytest.mark.slow
@pytest.mark.parametrize("more_settings", [{"command_lease_seconds": 600}])
def test_hung_acss_hold_up_no_other_on_one_worker_process(name_acss, spawn, celery_client, acs, other):
    """A call may hang for four and a half minutes here, so any wait for one would time the test out."""
    name_acss(north=hook(other), south=hook(other))
    other.answering.clear()
    worker, _ = spawn(
        children.Child(f"{children.WORKER} -n acs@%h -Q fcc.acs -c 1", " ready."),
        children.Child(f"{children.WORKER} -n rest@%h -Q fcc.control,fcc.ticks -c 1", " ready."),
    )

    def activate(name, acs):
        celery_client.ok("create", definitions=[definition(name, acs=acs)])
        celery_client.ok("activate", campaign=name)

    for count, name in enumerate(["north", "south", "north", "south"], 1):
        activate(f"hung-{count}", name)
        wait_for(lambda count=count: len(other.requests) == count)
    wait_for(lambda: celery_client.app.backend.client.zcard("fcc.acs.slow") == 4)
    activate("waits", "north"), activate("kansas", None)
    acs.wait_for("kansas", seq=1)
    celery_client.ok("stop", campaign="kansas")
    acs.wait_for("kansas", seq=2)
    assert len(other.requests) == 4  # Each hung ACS has two calls, and is sent no third.

    other.status = 503
    other.answering.set()
    wait_for(lambda: "A slow delivery to north failed" in worker.output() and len(other.requests) > 4)


def test_a_tied_token_reports_only_for_its_acs_and_leaves_nothing_to_replay(world, configure, name_acss, acs):
    def add_token(**asked):
        return world.call(accounts.add_token, parse(NewToken, {"name": "theirs", **asked}))

    name_acss(north=hook(acs), south=hook(acs))
    configure(api_token="admin")
    assert "only a reporter's" in add_token(role="admin", acs="north")["message"]
    assert "no ACS is named 'nort'" in add_token(role="reporter", acs="nort")["message"]
    token = add_token(role="reporter", acs="north")["token"]
    world.now = at(11, "18:05")
    for name in ("north", "south"):
        world.create(name, acs=name), world.ask("activate", name)
    world.update("south", acs="north")  # Its activation still runs on south.
    own, foreign = (world.activation(campaign=name)["id"] for name in ("north", "south"))
    sent = Reports(reports=[result(foreign), result(own), {"type": "stopped", "activation_id": foreign}])
    session = authentication.session_holder(authentication.sign_in_with_token(token))
    for actor in (authentication.token_holder(token, "http"), session):
        answer = world.call(reports.report, sent, actor=actor)
        assert [(each["index"], each["reason"]) for each in answer["rejected"]] == [
            (index, "activation_id: this token reports only for the ACS north") for index in (0, 2)
        ]
    assert world.sql("SELECT activation_id FROM results") == [(own,)]
    assert (world.states("south"), world.sql("SELECT * FROM dead_letters")) == (
        ["RUNNING", "DISPATCHING"],
        [],
    )

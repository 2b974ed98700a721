import json
import socket

import pytest
import tomli_w
from sqlalchemy import make_url

from fcc_models.api.campaigns import Status
from fcc_models.api.definitions import Created, Updated
from fcc_models.api.reports import Ingested
from fcc_workers.web.body import MAX_JSON_BYTES
from fcc_workers.web.routes import MovedOverHttp
from tests.support.web import TOKEN
from tests.support.world import WEEK, at, definition, result


@pytest.fixture
def call(program):
    def call(name, status=200, **arguments):
        response = program.post(f"/FCC/{name}", content=json.dumps(arguments))
        assert response.status_code == status, response.text
        return response.json()

    return call


def test_a_campaign_is_run_over_http_and_each_answer_has_its_documented_shape(world, call):
    def fits(shape, answer):
        assert answer.keys() == {*shape.model_fields, *shape.model_computed_fields}
        return shape.model_validate(answer)

    world.now = at(11)
    assert fits(Created, call("create", definitions=[definition()])).created == ["kansas"]
    changed = [definition(schedule=WEEK)]
    assert fits(Updated, call("update", definitions=changed)).updated == ["kansas"]
    moved = fits(MovedOverHttp, call("activate", campaign="kansas"))
    assert (moved.state, moved.command_published, moved.commandPublished) == ("RUNNING", True, True)

    ingested = fits(Ingested, call("report", reports=[result(world.activation()["id"]), 7]))
    assert (ingested.accepted, [one.index for one in ingested.rejected]) == (1, [1])
    assert call("pause", campaign="kansas")["commandPublished"] is True
    assert call("stop", campaign="kansas")["commandPublished"] is False
    status = call("status", campaign="kansas")
    assert status == world.status()
    assert fits(Status, status).activations[0].results == 1
    assert set(world.sql("SELECT cause FROM history")) == {("http",), ("ACS report, http",)}


def test_an_argument_in_the_query_of_a_post_is_refused_rather_than_ignored(world, call):
    world.create()
    changed = [definition(upload_mbps=2)]
    assert call("update?dry-run=true", 422, definitions=changed)["message"].startswith("dry_run: ")
    assert world.status()["revision"] == 1
    assert call("status?campaign=kansas&cache_buster=7", campaign="kansas")["revision"] == 1


def test_a_wrong_route_or_method_is_told_what_is_right(call):
    assert "/openapi.json" in call("halt", 404)["message"]
    assert call("list", 405)["message"] == "this route takes GET, not POST"


def test_healthz_answers_head_as_it_does_get(stranger):
    assert stranger.head("/healthz").status_code == stranger.get("/healthz").status_code


def test_each_refusal_has_its_status(world, call):
    world.create()
    assert call("stop", 404, campaign="nebraska")["error"] == "not_found"
    assert call("create", 409, definitions=[definition(upload_mbps=5)])["error"] == "conflict"
    denied = call("pause", 409, campaign="kansas")
    assert (denied["error"], denied["state"]) == ("denied", "NOT_ACTIVE")
    assert call("activate", 409, campaign="kansas", requested_at=at(10).isoformat())["error"] == "stale"
    assert call("activate", 422, campaign="kansas", at=at(1).isoformat())["error"] == "invalid"


def test_a_refused_list_changes_nothing(world, call):
    world.create()
    call("create", 409, definitions=[definition("new"), definition(upload_mbps=5)])
    call("status", 404, campaign="new")


def test_a_repeat_gets_the_first_answer_whichever_front_it_came_through(world, call):
    world.create()
    first = world.ask("activate", request_id="r1")
    assert call("activate", campaign="kansas", request_id="r1") == first | {"commandPublished": True}
    assert len(world.commands()) == 1


def test_a_malformed_body_is_refused_by_its_field(program):
    for name, body, message in [
        ("stop", b"{}", "campaign: missing"),
        ("stop", b'{"campain": "kansas"}', "campain: unknown key"),
        ("stop", rb'{"campaign": "a\u0000"}', "campaign: "),
        ("stop", rb'{"campaign": "\ud800"}', "campaign: "),
        ("activate", b'{"campaign": "kansas", "at": "2027-01-11T18:00"}', "at: "),
        ("create", json.dumps({"definitions": [definition(timezone="Mars")]}), "definitions[0].timezone: "),
        ("report", json.dumps({"reports": [0] * 10_001}), "reports: "),
        ("stop", b"", "body: must be a JSON object"),
        ("stop", b"\xff{", "body: not JSON"),
        ("stop", b"9" * 5000, "body: not JSON"),
        ("stop", b"[]", "body: must be a JSON object"),
        ("report", b"[" * 100_000, "body: nested too deeply"),
    ]:
        response = program.post(f"/FCC/{name}", content=body)
        assert (response.status_code, response.json()["error"]) == (422, "invalid")
        assert response.json()["message"].startswith(message)


def test_reports_that_postgresql_could_not_hold_become_dead_letters(call):
    reports = [{"type": "\ud800"}, {"type": "started", "activation_id": "\0"}, float("nan")]
    assert call("report", reports=reports)["dead_lettered"] == 3


@pytest.mark.parametrize(
    "start",
    [
        f"Content-Length: {MAX_JSON_BYTES + 1}\r\n\r\n",
        f"Transfer-Encoding: chunked\r\n\r\n{2 * MAX_JSON_BYTES:x}\r\n{' ' * (MAX_JSON_BYTES + 1)}",
    ],
    ids=["stated length", "chunked"],
)
def test_a_body_past_the_limit_is_refused_before_its_end_is_sent(program, start):
    head = f"POST /FCC/report HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {TOKEN}\r\n"
    with socket.create_connection((program.base_url.host, program.base_url.port), timeout=60) as connection:
        connection.sendall((head + start).encode())
        assert connection.recv(1000).startswith(b"HTTP/1.1 413 ")


@pytest.mark.slow
def test_definitions_that_would_take_the_servers_memory_are_refused(program, call):
    assert call("windows", 422, definition=[[]] * 400_001)["code"] == "too_many_json_values"
    assert call("windows", 422, definition=dict.fromkeys(range(1001)))["code"] == "too_many_json_keys"

    files = [("file", ("a.toml", "#" * 4_100_000))] * 4
    assert program.post("/FCC/create", files=files).json()["code"] == "definitions_too_large"

    keys = {key: value for key, value in definition().items() if key != "locations"}
    files = [("file", ("a.toml", tomli_w.dumps(keys | {"sample": "a.csv"})))] * 11
    rows = "".join(f"{n},S{n},D{n}\n" for n in range(10_000))
    files.append(("sample", ("a.csv", f"Location ID,Subscriber ID,Device\n{rows}")))
    assert program.post("/FCC/create", files=files).json()["code"] == "too_many_locations_at_once"


def test_a_database_outage_is_503_without_the_password_and_ends_by_itself(world, call, postgres, database):
    world.create()
    postgres.process.stop()
    answer = call("activate", 503, campaign="kansas")
    assert answer["error"] == "unavailable"
    assert "PostgreSQL" in answer["message"]
    assert make_url(database).password not in answer["message"]
    postgres.start()
    assert call("activate", campaign="kansas")["state"] == "RUNNING"


def test_a_database_without_tables_is_503_and_says_what_to_do(call, create_database, configure):
    configure(database_url=create_database())
    assert "fcc migrate" in call("status", 503, campaign="kansas")["message"]

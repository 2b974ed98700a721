"""Flower shows every request with its campaign's name, and never a subscriber's id."""

import os
import signal

import httpx
import pytest

from fcc_models.definition import Definition
from fcc_workers.broker.flower import arguments
from fcc_workers.local.ports import free_port
from tests.support.campaigns import definition
from tests.support.wait import wait_for

SUBSCRIBER = "S0001"


@pytest.fixture
def more_settings():
    return {
        "flower_port": free_port(),
        "http_port": free_port(),
        "api_token": "token",
        "flower_password": "sesame",
    }


def test_requests_from_every_front_are_shown_without_subscribers(spawn, celery_client, valkey, more_settings):
    processes = spawn("control", "flower", "serve")
    flower = httpx.Client(
        base_url=f"http://127.0.0.1:{more_settings['flower_port']}", auth=("fcc", "sesame"), trust_env=False
    )
    address = f"http://127.0.0.1:{more_settings['http_port']}"
    headers = {"Authorization": "Bearer token", "Origin": address}
    serve = httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60)

    def shown(name):
        tasks = flower.get("/api/tasks", params={"taskname": f"fcc.{name}", "state": "SUCCESS"}).json()
        return {task["worker"].partition("@")[0]: (task["kwargs"], task["result"]) for task in tasks.values()}

    wait_for(lambda: celery_client.call("status", campaign="none") and shown("status"))
    kansas = definition("kansas")
    twice = definition("twice", locations=kansas["locations"][:1] * 2)
    for misspelt in [{"definitions": [twice]}, {"definitons": SUBSCRIBER}, {SUBSCRIBER: [kansas]}]:
        assert not celery_client.call("update", **misspelt)["ok"]
        assert serve.post("/FCC/update", json=misspelt).status_code == 422
    celery_client.app.send_task("fcc.update", args=[kansas], queue="fcc.control").get(timeout=60)
    celery_client.call("craete", definitions=[kansas])
    celery_client.ok("create", definitions=[kansas])
    assert serve.post("/FCC/activate", json={"campaign": "kansas"}).status_code == 200
    assert serve.post("/campaign/pause?name=kansas").status_code == 303

    assert wait_for(lambda: shown("create"))["control"] == (
        "{'definitions': 1, 'campaigns': ['kansas']}",
        "{'ok': True, 'created': ['kansas']}",
    )
    assert wait_for(lambda: shown("activate"))["http"][0] == "{'campaign': 'kansas'}"
    assert "'state': 'PAUSED'" in wait_for(lambda: shown("pause"))["pages"][1]
    refusals = [
        repr({"ok": False, "error": "invalid", "code": code}) for code in ("duplicate", "unknown_key")
    ]
    assert shown("update")["http"][1] in refusals
    assert SUBSCRIBER not in flower.get("/api/tasks").text + "".join(each.output() for each in processes)
    assert "fcc.control" in flower.get("/api/queues/length").text

    os.kill(valkey.process.pid, signal.SIGSTOP)
    try:
        assert serve.post("/FCC/stop", json={"campaign": "kansas"}).json()["ok"]
    finally:
        os.kill(valkey.process.pid, signal.SIGCONT)
    assert "kansas" in wait_for(lambda: shown("stop"))["http"][0]


def test_campaigns_are_named_however_a_request_gives_them():
    uploaded = Definition.model_validate(definition("kansas"))
    for given in [
        {"campaigns": ["kansas"]},
        {"definitions": [uploaded]},
        {"definition": definition("kansas")},
    ]:
        assert "'campaigns': ['kansas']" in arguments(given) and SUBSCRIBER not in arguments(given)

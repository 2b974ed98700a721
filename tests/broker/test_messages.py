"""No message can block a worker, and whatever a Celery client may send is still understood."""

import json
from random import Random

import pytest
import redis
from celery import chain, group

from tests.support.campaigns import definition, sql
from tests.support.envelopes import QUEUES, SUBSCRIBER, encode, envelope, malformed
from tests.support.wait import wait_for


def test_each_message_is_answered_or_set_aside(celery_setup, celery_client, broker, database):
    server, app = redis.Redis.from_url(broker), celery_client.app

    def answer(message, task_id=None):
        server.lpush("fcc.control", encode(message))
        return app.AsyncResult(task_id or message["headers"]["id"]).get(timeout=60)

    def refusal(*arguments, **headers):
        refused = answer(envelope(*arguments, **headers))
        assert (refused["ok"], refused["error"]) == (False, "invalid")
        return refused["message"]

    named = {"campaign": "kansas"}
    assert refusal("fcc.stop", None) == "campaign: missing"
    assert refusal("fcc.stop", [named]).startswith("kwargs: ")
    assert refusal("fcc.stop", named, timelimit=5).startswith("timelimit: ")
    assert refusal("fcc.stop", named, eta="soon") == "eta: must be an ISO 8601 instant"
    assert refusal("fcc.craete", {"definitions": [SUBSCRIBER]}) == "task: there is no task of that name"
    assert sql(database, "SELECT * FROM dead_letters") == []

    # Reports, and messages whose sender cannot be told, become dead letters.
    deep = json.loads("[" * 600 + "]" * 600)
    assert celery_client.call("report", reports=[deep])["message"] == "body: nested too deeply"
    server.lpush("fcc.acs", b"hello \xff")
    wait_for(lambda: len(sql(database, "SELECT * FROM dead_letters")) == 2)
    assert sql(database, "SELECT report::json->>'queue', reason FROM dead_letters ORDER BY id") == [
        ("fcc.reports", "body: nested too deeply"),
        ("fcc.acs", "message: not a Celery message in JSON (UnicodeDecodeError)"),
    ]

    def task(name, **arguments):
        return app.signature(f"fcc.{name}", kwargs=arguments, queue="fcc.control", immutable=True)

    status = task("status", **named)
    assert chain(task("create", definitions=[definition("kansas")]), status)().get(timeout=60)["ok"]
    assert [each["ok"] for each in group(status.clone(), status.clone())().get(timeout=60)] == [True, True]
    options = {"compression": "gzip", "countdown": 0.1, "expires": 60, "time_limit": 60, "priority": 6}
    assert status.clone().apply_async(**options).get(timeout=60)["ok"]
    protocol_1 = {"task": "fcc.status", "id": "one", "args": None, "kwargs": named, "eta": None}
    assert answer(envelope("", {}) | {"headers": None, "body": protocol_1}, "one")["ok"]
    assert SUBSCRIBER not in celery_setup.worker.logs()


@pytest.mark.slow
def test_fuzzed_messages_on_every_queue_stop_no_worker(celery_setup, celery_client, broker):
    server, random = redis.Redis.from_url(broker), Random(11)
    for queue in QUEUES * 120:
        server.lpush(queue, malformed(random, queue))

    for queue in QUEUES:
        sent = celery_client.app.send_task("fcc.status", kwargs={"campaign": "none"}, queue=queue)
        assert sent.get(timeout=120)["error"] == "not_found"
    wait_for(lambda: not server.exists(*QUEUES, "fcc.unacked"))
    log = celery_setup.worker.logs()
    assert celery_setup.worker.container.status == "running"
    assert "Connection to broker lost" not in log
    assert SUBSCRIBER not in log

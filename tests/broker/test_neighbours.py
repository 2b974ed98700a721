"""Living beside another Celery application, on its Redis database and among its variables."""

import json
import time

import redis

from tests.support.envelopes import encode, envelope
from tests.support.wait import wait_for


def test_a_worker_leaves_other_applications_messages_alone(spawn, celery_client, broker, valkey, monkeypatch):
    server = redis.Redis.from_url(broker)

    def leave_unacked(task, queue):
        message = envelope(task, {"campaign": "none"}, queue)
        server.hset("unacked", queue, json.dumps([json.loads(encode(message)), "", queue]))
        server.zadd("unacked_index", {queue: time.time() - 40})

    leave_unacked("billing.remind", "celery")
    with monkeypatch.context() as patch:
        for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
            patch.setenv(f"CELERY_{name}", valkey.url.removesuffix("0") + "1")
        spawn("control")

    assert celery_client.call("status", campaign="none")["error"] == "not_found"
    wait_for(lambda: not server.exists("fcc.unacked"))
    assert server.hkeys("unacked") == server.zrange("unacked_index", 0, -1) == [b"celery"]
    assert not server.exists("celery")

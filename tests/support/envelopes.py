"""Celery messages as they lie in Redis, for tests that send what no Python client would."""

import base64
import json
from functools import reduce
from operator import getitem
from uuid import uuid4

QUEUES = ["fcc.control", "fcc.reports", "fcc.ticks", "fcc.acs", "fcc.probes", "fcc.background"]
SUBSCRIBER = "S-SECRET-0001"
JUNK = [
    *(None, True, 0, -1, 5, 0.001, 1e308, 10**30, float("nan"), "", "x", "\0", "\ud800", "9" * 5000),
    *([], [5], [5, "x"], [[], {}, {}], {}, {"task": 5}, [{"task": "fcc.status", "options": {"chord": 5}}]),
    *("0001-01-01T00:00:00+23:00", "2001-01-01", "application/x-python-serialize", "celery.chord_unlock"),
    *({"__type__": "datetime", "__value__": "x"}, {"__type__": "bytes", "__value__": "x"}),
    json.loads("[" * 600 + "]" * 600),
]


def envelope(task, kwargs, queue="fcc.control", **headers):
    """Build what Celery's own client sends, but with the body not yet encoded."""
    unset = ["shadow", "eta", "expires", "group", "group_index", "parent_id", "stamped_headers", "stamps"]
    id = str(uuid4())
    return {
        "body": [[], kwargs, {"callbacks": None, "errbacks": None, "chain": None, "chord": None}],
        "content-encoding": "utf-8",
        "content-type": "application/json",
        "headers": {
            **dict.fromkeys([*unset, "compression"]),
            "lang": "py",
            "task": task,
            "id": id,
            "root_id": id,
            "retries": 0,
            "timelimit": [None, None],
            "argsrepr": "()",
            "kwargsrepr": repr(kwargs)[:1024],
            "ignore_result": False,
            **headers,
        },
        "properties": {
            "correlation_id": id,
            "reply_to": str(uuid4()),
            "delivery_mode": 2,
            "priority": 0,
            "body_encoding": "base64",
            "delivery_tag": str(uuid4()),
            "delivery_info": {"exchange": "", "routing_key": queue},
        },
    }


def encode(message):
    if "body" in message:
        message = {**message, "body": base64.b64encode(json.dumps(message["body"]).encode()).decode()}
    return json.dumps(message).encode()


def malformed(random, queue):
    """Return the bytes of a message with one or two parts missing or replaced by junk, or cut short."""
    task = random.choice(["fcc.status", "fcc.report", "fcc.tick.schedule", "fcc.bridge", "fcc.misspelt"])
    message = envelope(task, {"campaign": "none", "reports": [{"subscriber_id": SUBSCRIBER}]}, queue)
    paths = random.sample(list(_paths(message)), random.choice([1, 1, 2]))
    for *parents, last in sorted(paths, key=len, reverse=True):
        parent = reduce(getitem, parents, message)
        if isinstance(parent, dict) and random.random() < 0.15:
            del parent[last]
        else:
            parent[last] = random.choice(JUNK)
    raw = encode(message)
    return raw[: random.randrange(len(raw))] if random.random() < 0.03 else raw


def _paths(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (key,)
            yield from ((key, *rest) for rest in _paths(value[key]))

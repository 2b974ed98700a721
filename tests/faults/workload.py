"""The campaigns, and the stream of requests that steers some of them."""

import time
from datetime import UTC, datetime, timedelta
from itertools import count
from uuid import uuid4

from tests.faults.sender import Call
from tests.support.campaigns import definition

PERIOD = timedelta(seconds=10)
SLOT_SECONDS = {"latency": 1, "download": 3, "upload": 3}


def _campaign(name, window_seconds, cron=f"*/{PERIOD.seconds} * * * * *"):
    cadence = {
        "window_seconds": window_seconds,
        "latency_every_seconds": SLOT_SECONDS["latency"],
        "speed_every_seconds": SLOT_SECONDS["download"],
        "speed_test_seconds": 1,
    }
    # The second device is shared by two campaigns, and its name gives a simulated one its character.
    devices = [f"fast-{name}", f"{['slow', 'busy', 'offline'][int(name[-1]) % 3]}-{name.split('-')[0]}"]
    locations = [
        {"location_id": f"L{n}", "subscriber_id": f"S{n}", "device": d} for n, d in enumerate(devices)
    ]
    return definition(name, cadence=cadence, locations=locations, schedule=cron and {"cron": cron})


# Activated once and then left alone, so every window must be accounted for.
STEADY = [_campaign(f"steady-{n}", 10 if n % 2 else 6) for n in range(4)]
STEERED = [
    *(_campaign(f"steered-{n}", 10 if n % 2 else 6) for n in range(6)),
    # These outlast the run, so their commands cannot expire: each has to arrive.
    *(_campaign(f"long-{n}", 86400, cron=None) for n in range(4)),
]
# One window that outlasts the run, so that only a rejoin can get them measuring again after a failure.
EVENING_OPENED = datetime.now(UTC).replace(second=0, microsecond=0)
EVENINGS = [
    _campaign(f"evening-{n}", 6 * 3600, cron=f"{EVENING_OPENED:%M %H} * * *") | {"timezone": "UTC"}
    for n in range(3)
]
CAMPAIGNS = {campaign["name"]: campaign for campaign in STEADY + STEERED + EVENINGS}


def opening():
    yield [Call("create", {"definitions": list(CAMPAIGNS.values())})]
    yield [_request("activate", name, f"open-{name}") for name in CAMPAIGNS]


def closing():
    yield [_request("stop", name, f"close-{name}") for name in CAMPAIGNS]


def restart(name):
    for verb in ("stop", "activate"):
        yield [_request(verb, name, f"restart-{uuid4()}")]


def stream(random, prefix, over):
    """Yield lists of up to three requests for one campaign, some with a repeat of an earlier request."""
    sent, ids = [], (f"{prefix}-{n}" for n in count())
    while not over.is_set():
        name = random.choice(STEERED)["name"]
        volley = [_any_request(random, name, next(ids)) for _ in range(random.randint(1, 3))]
        again = [random.choice(sent)] if sent and random.random() < 0.3 else []
        yield volley + again
        sent += volley
        time.sleep(random.uniform(0, 0.6))


def _any_request(random, name, id):
    soon = datetime.now(UTC) + timedelta(seconds=random.uniform(0, 2))
    ways = [("activate", {}), ("activate", {"now": True}), ("activate", {"at": soon.isoformat()})]
    verb, arguments = random.choice([*ways, ("pause", {}), ("stop", {})])
    return _request(verb, name, id, **arguments)


def _request(verb, name, id, **arguments):
    return Call(verb, {"campaign": name, "request_id": id, **arguments})

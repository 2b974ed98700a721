"""Other ACSs of the same installation freeze, while `default` is well and must lose nothing.

This fault strikes alone, once the bursts and the streams of requests are over. Those cost slots and delay
commands too, as they keep two cores busy.
"""

import socket
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import tomli_w

from fcc_workers.local.ports import LOOPBACK
from tests.faults.sender import Call
from tests.support.campaigns import definition

PREFIX = "neighbour"  # Of the campaigns that only this fault's check is about.
WEBHOOKS = [f"hook-{n}" for n in range(12)]  # More than the worker for fcc.acs has processes.
CADENCE = {"window_seconds": 24, "latency_every_seconds": 12, "speed_every_seconds": 24}
SLOTS = 4

NOT_OVER = f"""
    SELECT name || ' is ' || state FROM campaigns WHERE name = '{PREFIX}-witness' AND state = 'RUNNING'
    UNION SELECT 'the frozen GenieACS has cost no slot' WHERE NOT EXISTS (
        SELECT FROM results WHERE location_id = 'frozen' AND cause = 'ACS unreachable')
    UNION SELECT 'no webhook has timed out' WHERE NOT EXISTS (
        SELECT FROM commands m JOIN campaigns c ON c.id = m.campaign_id
        WHERE starts_with(name, '{PREFIX}-hook') AND strpos(detail, 'no complete reply') > 0)"""
_STATUSES = "SELECT status FROM results WHERE location_id = 'witness'"
_WAITS = f"""
    SELECT c.name, extract(epoch FROM coalesce(done_at, now()) - m.created_at) AS seconds
    FROM commands m JOIN campaigns c ON c.id = m.campaign_id
    WHERE m.created_at > %s AND NOT starts_with(name, '{PREFIX}-hook')"""


@dataclass(frozen=True)
class Witnessed:
    statuses: list  # Of the results of one campaign on `default`.
    waits: (
        list  # For each command that was not for a frozen ACS: its campaign, and its seconds in the outbox.
    )


@contextmanager
def frozen_acss(file):
    """Write a file of ACSs that, like a frozen process, take connections and never answer."""
    with socket.create_server((LOOPBACK, 0), backlog=4096) as listener:
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        kinds = {"frozen": "genieacs"} | dict.fromkeys(WEBHOOKS, "webhook")
        file.write_text(tomli_w.dumps({name: {"kind": kind, "url": url} for name, kind in kinds.items()}))
        yield file


def requests():
    def campaign(name, acs):
        locations = [{"location_id": name, "subscriber_id": "S", "device": "fast-1"}]
        return definition(f"{PREFIX}-{name}", acs=acs, cadence=CADENCE, locations=locations)

    campaigns = [campaign(acs, acs) for acs in ["frozen", *WEBHOOKS]] + [campaign("witness", None)]
    yield [Call("create", {"definitions": campaigns})]
    for each in campaigns:
        yield [Call("activate", {"campaign": each["name"], "request_id": each["name"]})]


def strike(system, wait_until_over):
    began = datetime.now(UTC)
    system.send(requests()).join(60)
    wait_until_over()
    with system.connect() as connection:
        statuses = [row.status for row in connection.execute(_STATUSES)]
        return Witnessed(statuses, connection.execute(_WAITS, [began]).fetchall())

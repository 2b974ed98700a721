"""The engine's functions, each in a transaction of its own, as the fronts and the runner call them."""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from fcc_models.actor import ADMIN
from fcc_models.api.base import MAX_PAGE, Named, NamedPage, Response
from fcc_models.api.campaigns import Activate, Request
from fcc_models.definition import Definition
from fcc_models.refusal import Refusal, parse
from fcc_workers import db
from fcc_workers.engine import commands, definitions, ingest, invariants, requests
from fcc_workers.engine.passes import deferred, outbox, reactivation, schedule, watchdog
from fcc_workers.services import status
from fcc_workers.services.service import service
from tests.support import campaigns
from tests.support.actor import TESTER

PASSES = {module.PASS.name: module.PASS for module in (schedule, reactivation, watchdog, outbox, deferred)}
WEEK = {"week_of": "2027-01-11"}


def at(day, time="18:00"):
    """An instant of January 2027, in Chicago."""
    return datetime.fromisoformat(f"2027-01-{day:02}T{time}-06:00")


def definition(name="kansas", **changes):
    """At the profile's own cadence."""
    return campaigns.definition(name, **{"cadence": {}, **changes})


def result(activation_id, started_at="2027-01-11T18:04:00-06:00", **changes):
    return {
        "type": "result",
        "activation_id": activation_id,
        "location_id": "1000001",
        "kind": "latency",
        "status": "ok",
        "target": "speed.example.net",
        "started_at": started_at,
        "latency_ms": 23.4,
        "packets_sent": 1,
        "packets_received": 1,
        **changes,
    }


class World:
    def __init__(self):
        self.now = at(11, "12:00")
        self.spoilt = False  # The test has broken an invariant on purpose.

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)

    def do(self, work, *arguments, **options):
        """Run `work(tx, ...)` and commit as a service does. A response or refusal comes back as JSON."""
        return self.call(service(ADMIN, audited=False)(lambda tx, *_: work(tx, *arguments, **options)), None)

    def call(self, service, request, *more, actor=TESTER):
        """Call a service. Its response or refusal comes back as JSON."""
        try:
            answer = service(actor, request, *more)
        except Refusal as refusal:
            return refusal.as_json()
        return answer.as_json() if isinstance(answer, Response) else answer

    def sql(self, statement):
        with db.transaction() as tx:
            rows = tx.exec_driver_sql(statement)
            return [tuple(row) for row in rows] if rows.returns_rows else None

    def create(self, *names, **changes):
        wanted = [parse(Definition, definition(name, **changes)) for name in names or ["kansas"]]
        return self.do(definitions.create, wanted, TESTER)

    def update(self, name="kansas", task_id=None, **changes):
        return self.do(
            definitions.update,
            [parse(Definition, definition(name, **changes))],
            replace(TESTER, task_id=task_id),
        )

    def ask(self, verb, campaign="kansas", task_id=None, **arguments):
        request = parse(Activate if verb == "activate" else Request, {"campaign": campaign, **arguments})
        return self.do(getattr(requests, verb), request, replace(TESTER, task_id=task_id))

    def tick(self, name, limit=500, only=None):
        return self.do(self.run, name, limit, only)

    def run(self, tx, name, limit=500, only=None):
        claimed = PASSES[name].claim(tx, self.now, limit, only)
        return PASSES[name].apply(tx, self.now, list(claimed.values()))

    def lease(self):
        """An outbox tick, and what the bridge would find to send."""
        messages = self.tick("outbox").bridge_messages
        return [
            command
            for message in messages
            for command in self.do(
                commands.leased, self.now, message["lease"], [c[0] for c in message["commands"]]
            )
        ]

    def deliver(self):
        """The ACS accepts whatever is next in the outbox."""
        sent = self.lease()
        self.do(commands.settle, sent, {})
        return [(command.type, command.seq) for command in sent]

    def ingest(self, *reports):
        return self.do(ingest.ingest, reports, "test")

    def report(self, type, index=-1, campaign="kansas"):
        return self.ingest({"type": type, "activation_id": self.activation(index, campaign)["id"]})

    def running(self, **changes):
        """Create a campaign and have the ACS start its first activation, whose id is returned."""
        self.now = at(11)
        self.create(**changes)
        self.ask("activate")
        self.deliver()
        self.report("started")
        return self.activation()["id"]

    def between_windows(self):
        self.running(schedule=WEEK)
        self.now = at(12, "00:00")
        self.report("completed")

    def status(self, campaign="kansas"):
        return self.call(status.status, Named(campaign=campaign))

    def history(self, campaign="kansas"):
        return self.call(status.history, NamedPage(campaign=campaign, limit=MAX_PAGE))["items"]

    def activation(self, index=-1, campaign="kansas"):
        return self.status(campaign)["activations"][index]

    def span(self, index=-1):
        return tuple(datetime.fromisoformat(self.activation(index)[key]) for key in ("starts_at", "ends_at"))

    def scheduled_at(self):
        return (instant := self.status()["scheduled_at"]) and datetime.fromisoformat(instant)

    def states(self, campaign="kansas"):
        """The campaign's state, then each activation's with its stop reason."""
        found = self.status(campaign)
        each = (" ".join(filter(None, (a["state"], a["stop_reason"]))) for a in found["activations"])
        return [found["state"], *each]

    def commands(self):
        return self.sql("SELECT type, seq, outcome FROM commands ORDER BY campaign_id, seq")

    def broken(self):
        return self.do(invariants.broken)


@pytest.fixture
def world(database, monkeypatch):
    """The engine on a real database, by a clock that the test moves. The invariants must hold at the end."""
    world = World()
    monkeypatch.setattr("fcc_workers.db.now", lambda tx: world.now)
    yield world
    assert world.spoilt or world.broken() == {}

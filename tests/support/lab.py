"""The prober on the real database, with a clock that jumps and devices that do as a test says."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count

import pytest
from sqlalchemy import select, update

from fcc_models.api.campaigns import Activate, Request
from fcc_models.definition import Definition
from fcc_models.tables import activations, dead_letters, results
from fcc_workers import db
from fcc_workers.engine import definitions, requests
from fcc_workers.engine.commands import PROBER, Command
from fcc_workers.prober import calls
from fcc_workers.prober.driver import accept
from fcc_workers.prober.gateway import Counters, Fenced, Ping, Transfer
from fcc_workers.prober.plan import seconds
from fcc_workers.prober.runner import Runner, finish_activations
from fcc_workers.prober.state import NamedGateway
from fcc_workers.settings import settings
from tests.support.actor import TESTER


def definition(name="c", devices=("a",), window=180, speed_every=None, latency_every=60, test=15, **more):
    """A 25/3 campaign's definition as a dict, with one location for each device and lengths in seconds."""
    return {
        "name": name,
        "timezone": "UTC",
        "download_mbps": 25,
        "upload_mbps": 3,
        "targets": {
            "download_url": "http://speed.test/down",
            "upload_url": "http://speed.test:8080/up",
            "ping_host": "ping.test",
        },
        "cadence": {
            "window_seconds": window,
            "latency_every_seconds": latency_every,
            "speed_every_seconds": speed_every or window,
            "speed_test_seconds": test,
        },
        "locations": [{"location_id": d, "subscriber_id": d, "device": d} for d in devices],
        **more,
    }


@dataclass
class Run:
    """One test that a fake router ran."""

    diagnostic: object
    began_at: object
    ends_at: object
    aborted: bool = False


@dataclass
class Routers:
    """A gateway to healthy routers, which records each test in `runs`. Tests replace its methods."""

    lab: "Lab"
    simulated = False
    call_seconds = 15
    runs: list = field(default_factory=list)
    fences: dict = field(default_factory=lambda: defaultdict(int))
    ids: dict = field(default_factory=dict)

    def identify(self, devices):
        return self.ids

    def counters(self, device):
        count = 1000 + int(100 * self.lab.elapsed)
        return Counters(count, count, self.lab.now)

    def start(self, diagnostic, within):
        assert within > 0
        if self.fences[diagnostic.device] > diagnostic.number:
            return Fenced(self.fences[diagnostic.device])
        if self.fences[diagnostic.device] < diagnostic.number:
            self.fences[diagnostic.device] = diagnostic.number
            length = seconds(0.2 if diagnostic.kind == "latency" else diagnostic.seconds)
            self.runs.append(Run(diagnostic, self.lab.now, self.lab.now + length))
        return None

    def collect(self, diagnostics):
        runs = {run.diagnostic: run for run in self.runs if run.ends_at <= self.lab.now and not run.aborted}
        return [self.outcome(runs[d]) if d in runs else None for d in diagnostics]

    def outcome(self, run):
        """What `collect` gives for a test that has ended."""
        if run.diagnostic.kind == "latency":
            return Ping(1, 0, 20.0)
        return Transfer(run.began_at, run.ends_at, 1_000_000)

    def refresh(self, diagnostic):
        return None

    def stop(self, diagnostic):
        for run in self.runs:
            if run.diagnostic == diagnostic and run.ends_at > self.lab.now:
                run.ends_at, run.aborted = self.lab.now, True


class Lab:
    """Runs the prober's batches in this process, and moves its own clock to whatever is due next.

    `response_seconds(call)` is how long a call takes. If `dies_before(call)` or `dies_after(call)` is true,
    the worker is lost just before or just after it makes that call.
    """

    def __init__(self):
        self.routers, self.began_at, self.now = Routers(self), None, None
        self.others = {}  # The `NamedGateway`s beside `default`, whose gateway is `routers`.
        self.in_flight, self.order, self.most_sessions = [], count(), 0
        self.response_seconds = lambda call: 0.5
        self.dies_before = self.dies_after = lambda call: False

    @property
    def elapsed(self):
        """The seconds since the first activation started."""
        return (self.now - self.began_at).total_seconds()

    def activate(self, *arguments, **options):
        """Create a campaign from the arguments of `definition`, activate it, and return its ACTIVATE."""
        wanted = definition(*arguments, **options)
        with db.transaction() as tx:
            definitions.create(tx, [Definition.model_validate(wanted)], TESTER)
        return self.resume(wanted)

    def resume(self, wanted):
        """Activate an existing campaign, give the prober its ACTIVATE, and return that command."""
        with db.transaction() as tx:
            assert requests.activate(tx, Activate(campaign=wanted["name"]), TESTER).ok
            row = tx.execute(select(activations).order_by(activations.c.ordinal.desc())).first()
        self.began_at = self.began_at or row.starts_at
        self.now = max(self.now or row.starts_at, row.starts_at)
        stored = Definition.model_validate(wanted).model_dump_json(exclude_none=True)
        about = wanted["name"], row.campaign_id, row.revision, row.id, row.command_seq
        command = Command(1, "ACTIVATE", *about, self.now, row.ends_at, stored, PROBER)
        self.accept(command)
        return command

    def gateway(self, acs="default"):
        return self.others.get(acs) or NamedGateway(acs, self.routers, settings().acs_sessions)

    def accept(self, *commands):
        return accept(self.gateway, commands)

    def pause(self, activate):
        """Pause the campaign of this ACTIVATE, and return the STOP, which the prober has not been given."""
        with db.transaction() as tx:
            requests.pause(tx, Request(campaign=activate.campaign), TESTER)
            tx.execute(update(activations).filter_by(id=activate.activation_id).values(stopped_at=self.now))
        return activate._replace(type="STOP", seq=activate.seq + 1, definition=None)

    def run(self, until=None):
        """Run batches until a condition holds, for some seconds, or until there is nothing left to do."""
        end = self.now + seconds(until) if isinstance(until, int | float) else None
        while not (callable(until) and until()):
            idle = self.run_batch()
            wakes = [self.now + seconds(max(idle, 0.5))] if idle < 1e6 else []
            wakes += [self.in_flight[0][0]] if self.in_flight else []
            if end and min(wakes, default=end) >= end:
                self.now = end
                return
            if not wakes and callable(until):
                assert until()
                return
            if not wakes:
                self.now += timedelta(days=1)
                self.run_batch()
                return
            self.now = min(wakes)

    def run_batch(self):
        """Run each ACS's batch at the lab's time, and return the seconds until the next device is due."""
        completed = {acs: [] for acs in ["default", *self.others]}
        while self.in_flight and self.in_flight[0][0] <= self.now:
            *_, acs, responses = heapq.heappop(self.in_flight)
            completed[acs] += responses
        try:
            return min(self._advance(acs, responses).idle_seconds for acs, responses in completed.items())
        finally:
            finish_activations(lambda tx: self.now)

    def _advance(self, acs, completed):
        runner = Runner(self.gateway(acs), lambda wanted: self._make_calls(acs, wanted), lambda tx: self.now)
        return runner.advance_devices(completed)

    def _make_calls(self, acs, wanted):
        """Make the calls at once, and keep their responses in `in_flight` until they are due to arrive."""
        for group in calls.grouped([call for call in wanted if not self.dies_before(call)]):
            made = calls.make(self.gateway(acs).gateway, group)
            completed = [pair for pair in made if not self.dies_after(pair[0])]
            arrives_at = self.now + seconds(self.response_seconds(group[0]))
            heapq.heappush(self.in_flight, (arrives_at, next(self.order), acs, completed))
        sessions = sum(call.in_session for *_, completed in self.in_flight for call, _ in completed)
        self.most_sessions = max(self.most_sessions, sessions)

    def results(self, **where):
        """The stored results with these column values, oldest first. Also asserts that none was rejected."""
        with db.transaction() as tx:
            assert not tx.execute(select(dead_letters)).all()
            return tx.execute(select(results).filter_by(**where).order_by(results.c.started_at)).all()

    def statuses(self, **where):
        return [result.status for result in self.results(**where)]

    def state(self, command):
        with db.transaction() as tx:
            return tx.scalar(select(activations.c.state).filter_by(id=command.activation_id))

    def runs(self, *kinds):
        return [run for run in self.routers.runs if not kinds or run.diagnostic.kind in kinds]


def most_at_once(runs):
    """The largest number of these tests that ran at the same time."""
    return max(sum(other.began_at <= run.began_at < other.ends_at for other in runs) for run in runs)


def slot_numbers(results, opens_at, every):
    """The number of the slot that each result lies in."""
    return [(result.started_at - opens_at) // seconds(every) for result in results]


@pytest.fixture
def lab(database, monkeypatch):
    # The lab's clock runs ahead of the database's.
    monkeypatch.setattr("fcc_workers.engine.results.CLOCKS_MAY_DIFFER_BY", timedelta(days=30))
    return Lab()

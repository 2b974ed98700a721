"""A webhook ACS that follows the protocol and records everything, and can be made to misbehave."""

import random
import sys
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from zlib import crc32

from tests.faults.sender import Call, Sender
from tests.faults.workload import CAMPAIGNS, EVENINGS
from tests.support.acs import RecordingAcs

COMMAND_TROUBLES = ("slow", "failing", "dropping its reply")
REPORT_TROUBLES = ("doubled", "late", "reordered")
EARLY_FAILURES = ("refuse", "fail", "ignore")  # What it can do with an ACTIVATE in place of running it.
SLOW_SECONDS = 4  # It acts on the commands after the bridge gave up, and after their lease ran out.


@dataclass(frozen=True)
class Arrival:
    at: datetime
    command: dict
    refused: bool
    running: tuple[str, ...]  # The campaign's activations that the ACS was running once it had acted.


class Acs(RecordingAcs):
    def __init__(self, broker_url):
        super().__init__()
        self.troubles = {}  # Those in force, each with an event that is set when it has done harm.
        self.arrivals = []  # Of each command that it acted on. Repeats, and those overtaken, are ignored.
        self.ignored = []
        self.next_fate = {}  # By campaign: one of EARLY_FAILURES, for its next ACTIVATE.
        self._fates = {}  # By command, so that a repeat meets the same.
        self._broker_url, self._lock, self._over = broker_url, threading.Lock(), threading.Event()
        self._seqs, self._running, self._unsent, self._late = {}, {}, [], []
        self._sending = False

    def __enter__(self):
        self.start()
        threading.Thread(target=self._measure, daemon=True).start()
        self.reporter = Sender(self._broker_url, self._volleys())
        return self

    def __exit__(self, *_):
        self.reporter.abandoned = True
        self._over.set()
        self.stop()

    def start(self):
        super().start()
        self._server.handle_error = _unless_hung_up

    @property
    def idle(self):
        with self._lock:
            return not (self._running or self._unsent or self._late or self._sending)

    def answer(self, headers, commands):
        if self._suffers("failing"):
            return 503, {}
        if self._suffers("slow"):
            time.sleep(SLOW_SECONDS)
        with self._lock:
            for command in commands:
                self._obey(command, datetime.now(UTC))
        if self._suffers("dropping its reply"):
            raise ConnectionAbortedError
        return 200, {
            "refused": [{"id": c["id"], "reason": "no room"} for c in commands if self._fate(c) == "refuse"]
        }

    def _fate(self, command):
        if command["type"] == "ACTIVATE" and command["id"] not in self._fates:
            self._fates[command["id"]] = self.next_fate.pop(command["campaign"], _by_chance(command))
        return self._fates.get(command["id"])

    def _suffers(self, trouble):
        if harmed := self.troubles.get(trouble):
            harmed.set()
        return bool(harmed)

    def _obey(self, command, now):
        id, fate = command["activation_id"], self._fate(command)
        if command["seq"] <= self._seqs.get(id, 0):
            self.ignored.append(command)
            return
        self._seqs[id] = command["seq"]
        if command["type"] == "STOP":
            self._end(id, "stopped")
        elif fate == "fail":
            self._end(id, "failed")
        elif fate == "run":
            self._running[id] = command
            self._unsent.append({"type": "started", "activation_id": id})
        self._complete(now)
        running = tuple(id for id, run in self._running.items() if run["campaign"] == command["campaign"])
        self.arrivals.append(Arrival(now, command, fate == "refuse", running))

    def _end(self, id, how):
        self._running.pop(id, None)
        self._unsent.append({"type": how, "activation_id": id})

    def _complete(self, now):
        for id, run in list(self._running.items()):
            if datetime.fromisoformat(run["ends_at"]) <= now:
                self._end(id, "completed")

    def _measure(self):
        while not self._over.wait(0.5):
            with self._lock:
                self._complete(now := datetime.now(UTC))
                for id, run in self._running.items():
                    self._unsent += [_ping(id, location, now) for location in run["definition"]["locations"]]

    def _volleys(self):
        while not self._over.wait(0.2):
            with self._lock:
                reports, self._unsent = self._unsent, []
                if reports and self._suffers("late"):
                    reports, self._late = [], self._late + reports
                elif "late" not in self.troubles:
                    reports, self._late = reports + self._late, []
                self._sending = bool(reports)
            lists = [reports]
            if len(reports) > 1 and self._suffers("reordered"):
                lists = [reports[::-2], reports[-2::-2]]
            if reports and self._suffers("doubled"):
                lists = [*lists, reports + reports]
            yield [Call("report", {"reports": reports}) for reports in lists if reports]


def _by_chance(command):
    """Evening campaigns are spared: each failure doubles a rejoin's wait, until it outlasts the run's."""
    if CAMPAIGNS[command["campaign"]] in EVENINGS:
        return "run"
    return {0: "refuse", 1: "fail"}.get(crc32(command["id"].encode()) % 25, "run")


def _ping(activation_id, location, now):
    return {
        "type": "result",
        "activation_id": activation_id,
        "location_id": location["location_id"],
        "kind": "latency",
        "status": "ok",
        "target": "speed.example.net",
        "started_at": now.isoformat(timespec="milliseconds"),
        "latency_ms": random.randrange(1, 100_000) / 100,
        "packets_sent": 1,
        "packets_received": 1,
    }


def _unless_hung_up(*_):
    """A killed bridge leaves half a request, or nobody to reply to."""
    if not isinstance(sys.exception(), OSError | ValueError):
        raise

"""Writes data/. It runs only in a checkout of the release, commit a24826f, whose internals it imports.

Copy this folder into that checkout, run `pytest -n0 tests/release/write_release.py` there, and copy data/
back. It uses pytest for the fixtures alone, and the suite does not collect it. Do not update its imports when
modules move, and never write data/ with later code: a test that fails on it has found a broken promise.
"""

# isort: skip_file

import json
import shutil
from datetime import datetime, timedelta
from types import SimpleNamespace

from fcc_models.definition import Definition
from fcc_workers.acs.prober.driver import accept
from fcc_workers.acs.prober.simulated import Simulated
from fcc_workers.engine import commands, failures
from tests.engine.world import World
from tests.harness.campaigns import definition
from tests.prober.lab import Lab
from tests.release import fronts
from tests.release.fronts import BACKED_UP_AT, BACKUP, DATA, DEFINITIONS, REMEMBERED, fcc

STEPS = ("count", "start", "collect", "refresh", "last_collect", "stop")


def at(day, time="18:00"):
    return datetime.fromisoformat(f"2026-{day}T{time}-06:00")


def sample(*ids, **more):
    return [{"location_id": id, "subscriber_id": f"S{id}", "device": f"fast-{id}", **more} for id in ids]


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value)


def record(name, value):
    (DATA / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")


class SlowToAnswer(Simulated):
    """The devices named after the steps of an overdue test never give a speed test's result."""

    def collect(self, diagnostics):
        overdue = [f"fast-{step}" for step in STEPS[3:]]
        answers = zip(diagnostics, super().collect(diagnostics), strict=True)
        return [None if test.device in overdue and test.kind != "latency" else one for test, one in answers]


class Story(World, Lab):
    """A month of a carrier's use, with the engine and the prober on one clock."""

    def __init__(self):
        Lab.__init__(self)
        self.routers, self.now = SlowToAnswer(), at("01-05", "12:00")

    def define(self, verb, name, *, spelt_out=False, **changes):
        wanted = definition(name, **{"cadence": {}, "locations": sample("01"), **changes})
        wanted = Definition.model_validate(wanted).stored() if spelt_out else wanted
        file = DEFINITIONS / f"{name}.toml"
        file.write_text("".join(f"{key} = {toml(value)}\n" for key, value in wanted.items()))
        assert fcc(verb, file)[f"{verb}d"] == [name]

    def acs_says(self, type, *names, **more):
        self.deliver()
        for name in names:
            report = {"type": type, "activation_id": self.activation(campaign=name)["id"], **more}
            assert self.ingest(report)["accepted"] == 1

    def open_window(self, day, *names):
        self.now = at(day)
        self.tick("schedule"), self.tick("reactivation")
        self.acs_says("started", *names)

    def measure(self, name, locations, minutes, **changes):
        """Let these minutes pass, with a passing result in every slot."""
        same = {"type": "result", "activation_id": self.activation(campaign=name)["id"], "status": "ok"}
        reports = []
        for minute in range(minutes):
            start = self.now + timedelta(minutes=minute, seconds=5)
            tests = [{"kind": "latency", "latency_ms": 20.5, "packets_sent": 1, "packets_received": 1}]
            if start.minute == 0:
                ended = {"ended_at": (start + timedelta(seconds=10)).isoformat()}
                tests += [ended | {"kind": "download", "bytes": 31_250_000}]
                tests += [ended | {"kind": "upload", "bytes": 3_750_000}]
            shared = same | {"started_at": start.isoformat(), "target": "speed.example.net"} | changes
            reports += [shared | test | {"location_id": id} for test in tests for id in locations]
        self.wait(60 * minutes)
        assert self.ingest(*reports)["accepted"] == len(reports)

    def hand_to_prober(self):
        sent = self.lease()
        self.do(commands.settle, sent, accept(self.routers, sent))

    def complete_week(self, folder):
        self.define("create", "week", schedule={"week_of": "2026-01-05"})
        fcc("activate", "week")
        for day in range(5, 12):
            self.open_window(f"01-{day:02}", "week")
            self.measure("week", ["01"], 360)
            self.acs_says("completed", "week")
        assert fcc("export", "week", "--out", folder / "export")["verdict"]["outcome"].upper() == "PASS"
        shutil.make_archive(DATA / "export", "zip", folder / "export")
        fronts.archive_released_export(folder, "archive")

    def swap_and_stop(self):
        week = {"schedule": {"week_of": "2026-01-12"}}
        self.define("create", "swapped", locations=sample("01", "02"), **week)
        self.define("create", "idle")
        record("remembered", [self.ask(verb, **arguments) for verb, arguments in REMEMBERED])
        self.open_window("01-12", "swapped")
        self.measure("swapped", ["01", "02"], 60)
        self.define("update", "swapped", locations=sample("01", "03"), **week)
        fcc("pause", "swapped")
        self.acs_says("stopped", "swapped")
        fcc("activate", "swapped")
        self.acs_says("started", "swapped")
        self.measure("swapped", ["01", "03"], 120)
        fcc("stop", "swapped")
        self.acs_says("stopped", "swapped")
        self.wait(600)
        self.define("update", "swapped", locations=sample("01", "03", advertised_download_mbps=50), **week)

    def end_badly(self):
        for name, status in (("failed", "failed"), ("stopped", "crosstalk")):
            self.define("create", name, profile="bead", download_mbps=100, upload_mbps=20)
            fcc("activate", name)
            self.acs_says("started", name)
            self.measure(name, ["01"], 2, status=status, detail="the router said “no”")
            self.acs_says(name, name, detail="the ACS gave up")
        unusable = {"type": "started", "activation_id": "unknown"}, {"type": "result"}, "not an object"
        assert self.ingest(*unusable)["dead_lettered"] == 3

    def wait_for_windows(self):
        both = "between", "rescheduled"
        for name in both:
            self.define("create", name, schedule={"week_of": "2026-02-01"})
            fcc("activate", name)
        self.open_window("02-01", *both)
        for name in both:
            self.measure(name, ["01"], 3)
        self.now = at("02-02", "00:00")
        self.acs_says("completed", *both)
        self.now = at("02-02", "09:00")
        self.define("update", "rescheduled", schedule={"week_of": ["2026-02-09", "2026-04-06"]})
        self.define("create", "paused", schedule={"week_of": "2026-02-09"})
        fcc("activate", "paused"), fcc("pause", "paused")
        cron = {"cron": "0 18 * * *", "from": "2026-02-02", "until": "2026-02-08"}
        locations = sample("01", advertised_download_mbps=50, advertised_upload_mbps=10)
        self.define("create", "scheduled", spelt_out=True, schedule=cron, locations=locations)
        fcc("activate", "scheduled")
        [(id,)] = self.sql("SELECT id FROM campaigns WHERE name = 'scheduled'")
        self.do(failures.store, self.now, id, "transition", ValueError("a stored failure"))

    def leave_work_in_hand(self):
        """Each device's worker dies whenever a speed test reaches the step that the device is named after."""
        fcc("practice", DEFINITIONS / "idle.toml", "--minutes", 2)
        self.hand_to_prober()
        Lab.run(self, 130)

        self.now = at("02-02", "17:50")
        cadence = {"window_seconds": 180, "speed_every_seconds": 180}
        self.define("create", "probing", cadence=cadence, locations=sample(*STEPS))
        fcc("activate", "probing")
        self.hand_to_prober()
        self.dies_before = lambda call: (
            call.diagnostic.kind != "latency" and call.diagnostic.device == f"fast-{call.step}"
        )
        Lab.run(self, (datetime.fromisoformat(BACKED_UP_AT) - self.now).total_seconds())
        jobs = {
            job["step"]: job["diagnostic"] for (job,) in self.sql("SELECT job FROM probed_devices") if job
        }
        assert {step: test["device"] for step, test in jobs.items()} == {s: f"fast-{s}" for s in STEPS}
        record("jobs", jobs)

        self.define("create", "stop-waits")
        fcc("activate", "stop-waits")
        self.acs_says("started", "stop-waits")
        fcc("stop", "stop-waits")
        self.define("create", "activate-waits")
        fcc("activate", "activate-waits")


def test_write_the_database(empty_database, monkeypatch, tmp_path):
    shutil.rmtree(DATA, ignore_errors=True)
    DEFINITIONS.mkdir(parents=True)
    story = Story()
    monkeypatch.setattr("fcc_workers.db.now", lambda tx: story.now)
    monkeypatch.setattr("fcc_workers.acs.prober.simulated.datetime", SimpleNamespace(now=lambda _: story.now))
    monkeypatch.setattr("getpass.getuser", lambda: "operator")
    fcc("migrate")
    story.complete_week(tmp_path)
    story.swap_and_stop()
    story.end_badly()
    story.wait_for_windows()
    story.leave_work_in_hand()
    fcc("backup", BACKUP)


def test_record_the_commands(database, broker, more_settings, configure, tmp_path):
    configure(**more_settings)
    record("readings", fronts.readings())
    record("flags", fronts.command_flags())
    record("settings", fronts.setting_defaults())
    record("command_keys", fronts.command_keys(tmp_path))


def test_record_what_is_served(celery_worker, celery_client, http):
    record("served", fronts.served(celery_client, http))

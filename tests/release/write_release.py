"""Writes bc4ca2d/. It runs only in a checkout of that commit, the latest release, whose internals it imports.

Copy this folder into that checkout, run `pytest -n0 tests/release/write_release.py` there, and copy bc4ca2d/
back. It uses pytest for the fixtures alone, and the suite does not collect it. Git has the earlier version of
this file that wrote a24826f/.

Do not update its imports when modules move, and never write a release's folder with later code: a test that
fails on it has found a broken promise.
"""

# isort: skip_file

import json
import shutil
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from fcc_models.api.base import Named
from fcc_models.api.files import ArchiveRequest
from fcc_models.api.jobs import JobRequest
from fcc_models.definition import Definition
from fcc_workers.acs.simulated import Simulated
from fcc_workers.cli.local_files import open_file
from fcc_workers.compliance import warming
from fcc_workers.engine import commands, failures
from fcc_workers.health import alerts, events
from fcc_workers.prober.driver import accept
from fcc_workers.services import authentication, job_runner, jobs
from tests.release import fronts
from tests.release.fronts import BACKED_UP_AT, PASSWORD, REMEMBERED, Release, fcc
from tests.support import views
from tests.support.actor import TESTER
from tests.support.campaigns import definition
from tests.support.chat import Chat
from tests.support.lab import Lab
from tests.support.world import World

RELEASE = Release("bc4ca2d")
FILED = ("411001", "411002", "411003", "411004")  # The study areas of `Story.file_a_quarter`.
STEPS = ("count", "start", "collect", "refresh", "last_collect", "stop")


@pytest.fixture
def release():
    return RELEASE


def at(day, time="18:00"):
    """An instant of the winter of 2025 to 2026, in Chicago."""
    return datetime.fromisoformat(f"{2025 if day > '07' else 2026}-{day}T{time}-06:00")


def sample(*ids, **more):
    return [{"location_id": id, "subscriber_id": f"S{id}", "device": f"fast-{id}", **more} for id in ids]


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value)


def record(name, value):
    RELEASE.file(f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")


class SlowToAnswer(Simulated):
    """The devices named after the steps of an overdue test never give a speed test's result."""

    def collect(self, diagnostics):
        overdue = [f"fast-{step}" for step in STEPS[3:]]
        answers = zip(diagnostics, super().collect(diagnostics), strict=True)
        return [None if test.device in overdue and test.kind != "latency" else one for test, one in answers]


class Story(World, Lab):
    """Three months of a carrier's use, with the engine and the prober on one clock."""

    def __init__(self):
        Lab.__init__(self)
        self.routers, self.now = SlowToAnswer(), at("11-03", "12:00")

    def define(self, verb, name, *flags, spelt_out=False, **changes):
        wanted = definition(name, **{"cadence": {}, "locations": sample("01"), **changes})
        wanted = Definition.model_validate(wanted).stored() if spelt_out else wanted
        file = RELEASE.definition(name)
        file.write_text("".join(f"{key} = {toml(value)}\n" for key, value in wanted.items()))
        assert fcc(verb, file, *flags)[f"{verb}d"] == [name]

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

    def evening(self, day, samples, cut_short=None):
        """Run one window of each campaign in `samples`, which gives its locations by its name."""
        self.open_window(day, *samples)
        for name, locations in samples.items():
            self.now = at(day)
            self.measure(name, locations, 5 if name == cut_short else 360)
        self.now = at(day) + timedelta(hours=6)
        self.acs_says("completed", *samples)

    def file_a_quarter(self, folder):
        """Each study area's 2025Q4 is certified in another way.

        411001 pools two campaigns, with a replaced location and a corrected tier, and is exported whole.
        411002 is exported for its second week alone. 411003 has no export. 411004 changes afterwards.
        """
        week = {"schedule": {"week_of": "2025-11-03"}}
        east = week | {"study_area": "411001"}
        west = east | {"locations": sample("02")}
        changed = week | {"study_area": "411004"}
        self.define("create", "pool-east", **east)
        self.define("create", "pool-west", **west, download_mbps=52)
        self.define(
            "create", "retest", study_area="411002", schedule={"week_of": ["2025-11-03", "2025-11-17"]}
        )
        self.define("create", "filed-elsewhere", study_area="411003", **week)
        self.define("create", "changed", **changed)
        samples = {name: ["01"] for name in ("pool-east", "retest", "filed-elsewhere", "changed")}
        samples["pool-west"] = ["02"]
        for name in samples:
            fcc("activate", name)
        for day in range(3, 10):
            if day == 6:
                self.define("update", "pool-east", **east, locations=sample("03", replaces="01"))
                samples["pool-east"] = ["03"]
            self.evening(f"11-{day:02}", samples, cut_short="retest")
        for day in range(17, 24):
            self.evening(f"11-{day}", {"retest": ["01"]})

        self.now = at("01-02", "09:00")
        self.define("update", "pool-west", "--correct", "2025Q4", "--reason", "The tier was mistyped", **west)
        fcc("export", "--study-area", "411001", "--out", folder / "draft", "--not-for-filing")
        for area, flags in {"411001": [], "411002": ["--week", "2025-11-17"], "411004": []}.items():
            self.wait(60)
            fcc("export", "--study-area", area, "--out", folder / area, *flags)
        for area in FILED:
            self.wait(60)
            fcc("certified", "--study-area", area, "--quarter", "2025Q4")

        # A second ping in the week's last minute, which the ACS reports after the filing.
        late = {"type": "result", "activation_id": self.activation(campaign="changed")["id"], "status": "ok"}
        late |= {
            "location_id": "01",
            "started_at": "2025-11-09T23:59:30-06:00",
            "target": "speed.example.net",
        }
        self.now = at("01-03", "09:00")
        ping = {"kind": "latency", "latency_ms": 150, "packets_sent": 1, "packets_received": 1}
        assert self.ingest(late | ping)["accepted"] == 1
        self.define("update", "changed", "--correct", "2025Q4", **changed, download_mbps=50)
        self.define("create", "retired")
        fcc("retire", "retired")

    def complete_week(self, folder):
        self.now = at("01-05", "12:00")
        self.define("create", "week", schedule={"week_of": "2026-01-05"})
        fcc("activate", "week")
        for day in range(5, 12):
            self.evening(f"01-{day:02}", {"week": ["01"]})
        assert fcc("export", "week", "--out", folder / "export")["verdict"]["outcome"].upper() == "PASS"
        shutil.make_archive(RELEASE.file("export"), "zip", folder / "export")
        fronts.archive_released_export(RELEASE, folder, "archive")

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
        fcc("stop", "swapped", "--reason", "A fibre cut")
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

    def fail_on_routers(self):
        """The prober stores results with causes in its own words."""
        devices = [
            {"location_id": id, "subscriber_id": id, "device": id} for id in ("offline", "busy", "slow")
        ]
        cadence = {"window_seconds": 180, "speed_every_seconds": 180}
        self.define("create", "troubled", cadence=cadence, locations=devices)
        fcc("activate", "troubled")
        self.hand_to_prober()
        Lab.run(self, 600)

    def give_access(self, api_token):
        fcc("users", "add", "ana", "--role", "operator", "--password-stdin", input=PASSWORD)
        token = fcc("tokens", "add", "billing", "--role", "viewer")["token"]
        cookies = [authentication.sign_in_with_password("ana", PASSWORD)]
        cookies += map(authentication.sign_in_with_token, (token, api_token))
        record("access", {"token": token, "cookies": cookies})

    def leave_background_work(self, folder):
        """Job 1 has finished, and jobs 2 and 3 wait. Every event and alert waits too."""
        jobs.queue_preflight(TESTER, Named(campaign="idle"))
        job_runner.run(*self.do(job_runner.lease_due, self.now))
        jobs.queue_preflight(TESTER, Named(campaign="week"))
        terms = folder / "archive.toml"
        terms.write_text(terms.read_text().replace('"archive"', '"imported"'))
        with (
            open_file(terms) as file,
            open_file(folder / "speed.csv") as speed,
            open_file(folder / "latency.csv") as latency,
        ):
            jobs.queue_archive(TESTER, ArchiveRequest(file=file, speed=speed, latency=latency))
        warming.renew_outdated(600)
        views.review()
        views.beat(self)
        assert self.do(alerts.store_new, self.now)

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
        self.do(failures.store, self.now, [id], "transition", ValueError("a stored failure"))

    def leave_work_in_hand(self):
        """Each device's worker dies whenever a speed test reaches the step that the device is named after."""
        fcc("practice", RELEASE.definition("idle"), "--minutes", 2)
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


def test_write_the_database(empty_database, monkeypatch, more_settings, configure, tmp_path):
    shutil.rmtree(RELEASE.file(""), ignore_errors=True)
    RELEASE.file("definitions").mkdir(parents=True)
    configure(**more_settings)
    story = Story()
    monkeypatch.setattr("fcc_workers.db.now", lambda tx: story.now)
    monkeypatch.setattr("fcc_workers.acs.simulated.datetime", SimpleNamespace(now=lambda _: story.now))
    monkeypatch.setattr("getpass.getuser", lambda: "operator")
    fcc("migrate")
    story.file_a_quarter(tmp_path)
    story.complete_week(tmp_path)
    story.swap_and_stop()
    story.end_badly()
    story.fail_on_routers()
    story.wait_for_windows()
    story.give_access(more_settings["api_token"])
    story.leave_work_in_hand()
    with Chat() as chat:
        configure(alert_url=chat.url)
        story.leave_background_work(tmp_path)
    fcc("backup", RELEASE.file("backup.dump"))


def readings():
    """The commands whose every value must stay. Of verdicts, only those of complete weeks."""
    names = [campaign["campaign"] for campaign in fcc("list", "--all")]
    asked = ["list", "list --all", "failures", "dead-letters", "check", "users list", "tokens list"]
    asked += ["verdict week", "verdict archive", "verdict --study-area 411001 --quarter 2025Q4"]
    asked += ["verdict retest --week 2025-11-17", "filings week --quarter 2026Q1"]
    asked += [f"filings --study-area {area} --quarter 2025Q4" for area in FILED]
    asked += [f"results {name}" for name in ("failed", "stopped", "troubled")]
    asked += [f"{command} {name}" for name in names for command in ("show", "history", "definition")]
    return {command: fcc(*command.split()) for command in asked}


def test_record_the_commands(database, broker, more_settings, configure, tmp_path):
    configure(**more_settings)
    record("readings", readings())
    record("audit", fcc("audit"))
    record("flags", fronts.command_flags())
    record("settings", fronts.setting_defaults())
    record("command_keys", fronts.command_keys(RELEASE, tmp_path))


def test_record_what_waits(world, more_settings, configure):
    world.now = datetime.fromisoformat(BACKED_UP_AT)
    with Chat() as chat, Chat() as receiver:
        configure(**more_settings, alert_url=chat.url, events_url=receiver.url)
        alerts.send_due("FCC_ALERT_URL")
        events.send_due()
    for id in world.do(job_runner.lease_due, world.now):
        job_runner.run(id)
    waiting = {
        "alerts": [body for _, body in chat.posts],
        "events": [event for _, body in receiver.posts for event in body["events"]],
        "jobs": [world.call(jobs.job, JobRequest(id=id)) for id in (1, 2, 3)],
    }
    record("waiting", waiting)


def test_record_what_is_served(celery_worker, celery_client, http):
    record("served", fronts.served(RELEASE, celery_client, http))

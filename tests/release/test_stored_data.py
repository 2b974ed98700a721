"""What each release stored opens whole, reads the same and carries on."""

import math
from collections import Counter
from datetime import datetime
from hashlib import sha256
from zipfile import ZipFile

import pytest

from fcc_workers import db
from fcc_workers.health.quarters import unfiled
from fcc_workers.health.statuses import renew_due
from tests.release import fronts
from tests.release.fronts import PASSWORD, REMEMBERED, Release, fcc, sql, state_sample_sizes
from tests.support.chat import Chat
from tests.support.wait import wait_for
from tests.support.web import with_cookie

pytestmark = pytest.mark.slow

# For what release 0.1 did not have.
since_0_2 = pytest.mark.parametrize("release", [Release("bc4ca2d")], ids=lambda release: release.commit)


def without_new_keys(today, released):
    if isinstance(today, dict) and isinstance(released, dict):
        return {key: without_new_keys(today[key], released[key]) for key in released if key in today}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return [without_new_keys(*pair) for pair in zip(today, released, strict=True)]
    return today


def assert_same(today, released):
    assert without_new_keys(today, released) == released


def assert_reads_as_released(release):
    for command, released in release.recorded("readings").items():
        assert_same({command: fcc(*command.split())}, {command: released})


def test_it_reads_the_same_and_the_same_definitions_change_nothing(release, database):
    assert_reads_as_released(release)
    for file in release.file("definitions").iterdir():
        assert (fcc("create", file)["created"], fcc("update", file)["updated"]) == ([], [])
    assert_reads_as_released(release)


def test_windows_that_opened_at_18_whatever_the_rules_said_stay_until_an_update_moves_them(
    release, unmigrated, tmp_path
):
    sql(
        unmigrated,
        "UPDATE revisions SET definition = jsonb_set(definition, '{rules,evening_from_hour}', '17')"
        " WHERE definition->>'name' = 'between'",
    )
    fcc("migrate")
    assert fcc("definition", "between")["schedule"]["opening_hour"] == 18

    file, released = tmp_path / "between.toml", release.file("definitions/between.toml").read_text()
    file.write_text(f"rules = {{ evening_from_hour = 17 }}\n{released}")
    unchanged = fcc("update", file)
    assert fcc("create", file)["created"] == unchanged["updated"] == []
    warned = [each["code"] for each in unchanged["warning_details"]]
    assert warned == ["windows_open_off_the_evening", "looser_rules"]
    assert (
        fcc("show", "between")["scheduled_at"] == release.recorded("readings")["show between"]["scheduled_at"]
    )

    file.write_text(f'study_area = "1"\n{file.read_text()}')
    assert fcc("update", file)["updated"] == ["between"]
    assert fcc("definition", "between")["schedule"]["opening_hour"] == 17


def test_the_complete_week_exports_to_the_same_files(release, database, tmp_path):
    fcc("export", "week", "--out", tmp_path)
    with ZipFile(release.file("export.zip")) as released:
        for name in ("speed.csv", "latency.csv"):
            assert (tmp_path / name).read_bytes().splitlines() == released.read(name).splitlines()


def test_the_backup_restores(release, empty_database):
    readings = release.recorded("readings")
    campaigns = len(readings.get("list --all", readings["list"]))
    restored = fcc("restore", release.file("backup.dump"))
    assert_same(restored, {"ok": True, "campaigns": campaigns, "running": ["activate-waits", "probing"]})
    state_sample_sizes(empty_database)
    for command in ("list", "history swapped", "show week", "verdict week", "dead-letters", "check"):
        assert_same(fcc(*command.split()), readings[command])


def test_the_export_archives(release, empty_database, tmp_path):
    fcc("migrate")
    assert fronts.archive_released_export(release, tmp_path, "archive")["results"] == 2604
    state_sample_sizes(empty_database)
    assert_same(fcc("verdict", "archive"), release.recorded("readings")["verdict archive"])


@since_0_2
@pytest.mark.parametrize("restored", [False, True])
def test_certified_quarters_get_their_filings_back(release, restored, request, tmp_path):
    """The hashes of 411001 and 411002 still match. 411003 had no export, and 411004 has changed since."""
    if restored:
        request.getfixturevalue("empty_database"), fcc("restore", release.file("backup.dump"))
    else:
        request.getfixturevalue("database"), fcc("migrate")
    quarters = {row["study_area"]: row["quarters"][3] for row in fcc("standing", "--year", 2025)}
    assert {
        area: (each["filing"], each["filed"]["origin"], each["filed"]["week"])
        for area, each in quarters.items()
    } == {
        "411001": ("certified", "export", None),
        "411002": ("certified", "export", "2025-11-17"),
        "411003": ("certified", "rebuilt", None),
        "411004": ("certified", "rebuilt", None),
    }
    for area in ("411001", "411002"):
        record = fcc("filings", "--study-area", area, "--quarter", "2025Q4")
        exported = next(each for each in record if each["event"] == "exported")
        fcc("export", "--filing", record[-1]["filing_id"], "--out", tmp_path / area)
        for name, file in exported["files"].items():
            assert sha256((tmp_path / area / name).read_bytes()).hexdigest() == file["sha256"]


@since_0_2
def test_stored_quarters_whose_deadlines_have_passed_are_let_off(release, database):
    def overdue():
        with db.transaction() as tx:
            return {each.quarter for each in unfiled(tx, db.now(tx), None)}

    sql(database, "DELETE FROM filing_events; UPDATE clock.instant SET at = '2026-05-01'")
    renew_due(math.inf)
    assert overdue() == set()
    sql(database, "UPDATE obligations SET let_off_until = NULL")
    assert overdue() == {"2025Q4", "2026Q1"}


@since_0_2
def test_the_audit_trail_is_whole(release, database):
    assert_same(fcc("audit"), release.recorded("audit"))


@since_0_2
def test_passwords_tokens_and_sessions_still_open(release, http):
    access = release.recorded("access")
    http.headers["Authorization"] = f"Bearer {access['token']}"
    assert http.get("/FCC/list").status_code == 200
    assert http.post("/FCC/stop", json={"campaign": "probing"}).status_code == 403
    del http.headers["Authorization"]
    assert not http.get("/").is_success
    for cookie in access["cookies"]:
        assert http.get("/", headers=with_cookie(http, cookie)).status_code == 200
    http.post("/sign-in", data={"name": "ana", "password": PASSWORD})
    assert http.get("/").status_code == 200


@since_0_2
def test_waiting_alerts_events_and_jobs_are_seen_to(release, http, configure, request):
    def job(id):
        return http.get("/FCC/job", params={"id": id}).json()

    def has_arrived(released, arrived):
        return any(without_new_keys(each, released) == released for each in arrived)

    waiting = release.recorded("waiting")
    with Chat() as chat, Chat() as receiver:
        configure(alert_url=chat.url, events_url=receiver.url)
        request.getfixturevalue("celery_worker"), request.getfixturevalue("beat")
        wait_for(lambda: all(has_arrived(one, (body for _, body in chat.posts)) for one in waiting["alerts"]))
        wait_for(lambda: receiver.posts)
        events = [event for _, body in receiver.posts for event in body["events"]]
        assert [event for event in waiting["events"] if not has_arrived(event, events)] == []
        wait_for(lambda: all(job(released["id"])["answer"] for released in waiting["jobs"]))
    for released in waiting["jobs"]:
        # The release stored progress once a second, and so none at all for a quick job.
        assert_same(job(released["id"]) | {"done": 0, "total": None}, released)
    assert_same(fcc("verdict", "imported")["download"], fcc("verdict", "archive")["download"])


def states(name):
    """The campaign's state, and that of its latest activation."""
    shown = fcc("show", name)
    return shown["state"], *(activation["state"] for activation in shown["activations"][-1:])


def probed(database):
    """The results of `probing`, whose locations are named after the step at which their job was stored."""
    query = """SELECT location_id, kind, status, started_at FROM results
               WHERE campaign_id = (SELECT id FROM campaigns WHERE name = 'probing')"""
    return sql(database, query)


def test_workers_carry_on_where_the_release_left_off(release, database, celery_worker, beat, celery_client):
    def set_clock(time):
        sql(database, "UPDATE clock.instant SET at = %s", f"2026-02-02T{time}-06:00")

    def run_clock_until(condition):
        """A second passes for each round of the prober, so that a slow machine makes no test late."""

        def step():
            prober_has_run = "at <= (SELECT committed_at FROM ticks WHERE name = 'probe')"
            sql(database, f"UPDATE clock.instant SET at = at + '1s' WHERE {prober_has_run}")
            return condition()

        wait_for(step, interval=0.1)

    for (request, arguments), first_answer in zip(REMEMBERED, release.recorded("remembered"), strict=True):
        assert_same(celery_client.call(request, **arguments), first_answer)
    assert states("swapped") == ("NOT_ACTIVE", "STOPPED")

    # The waiting commands are delivered.
    wait_for(lambda: states("activate-waits") == ("RUNNING", "RUNNING"))
    wait_for(lambda: states("stop-waits") == ("NOT_ACTIVE", "STOPPED"))

    # The speed tests that had begun give their measurements, which only the stored jobs can do.
    jobs = release.recorded("jobs")
    begun = {
        (
            step,
            jobs[step]["kind"],
            "ok",
            datetime.fromisoformat(jobs[step]["requested_at"]).replace(microsecond=0),
        )
        for step in ("start", "collect", "refresh", "last_collect")
    }
    run_clock_until(lambda: begun <= {(*rest, at.replace(microsecond=0)) for *rest, at in probed(database)})

    # By the end of the window, every slot has exactly one result.
    set_clock("17:53:30")
    run_clock_until(lambda: states("probing") == ("COMPLETED", "COMPLETED"))
    slots = {"download": 1, "upload": 1, "latency": 3}
    counted = Counter((location, kind) for location, kind, *_ in probed(database))
    assert counted == {(location, kind): count for location in jobs for kind, count in slots.items()}

    # The evening's windows open, also for the campaign with the stored failure.
    set_clock("18:00:00")
    wait_for(lambda: states("scheduled") == states("between") == ("RUNNING", "RUNNING"))
    assert fcc("failures") == []
    assert_same(fcc("dead-letters"), release.recorded("readings")["dead-letters"])
    assert fcc("check")["ok"]

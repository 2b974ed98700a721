"""What the release stored opens whole, reads the same and carries on."""

from collections import Counter
from datetime import datetime
from zipfile import ZipFile

from tests.release import fronts
from tests.release.fronts import BACKUP, DATA, DEFINITIONS, REMEMBERED, fcc, recorded, sql
from tests.support.wait import wait_for


def without_new_keys(today, released):
    if isinstance(today, dict) and isinstance(released, dict):
        return {key: without_new_keys(today[key], released[key]) for key in released if key in today}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return [without_new_keys(*pair) for pair in zip(today, released, strict=True)]
    return today


def assert_same(today, released):
    assert without_new_keys(today, released) == released


def assert_reads_as_released():
    for command, released in recorded("readings").items():
        assert_same({command: fcc(*command.split())}, {command: released})


def test_it_reads_the_same_and_the_same_definitions_change_nothing(database):
    assert_reads_as_released()
    for file in DEFINITIONS.iterdir():
        assert (fcc("create", file)["created"], fcc("update", file)["updated"]) == ([], [])
    assert_reads_as_released()


def test_the_complete_week_exports_to_the_same_files(database, tmp_path):
    fcc("export", "week", "--out", tmp_path)
    with ZipFile(DATA / "export.zip") as released:
        for name in ("speed.csv", "latency.csv"):
            assert (tmp_path / name).read_bytes().splitlines() == released.read(name).splitlines()


def test_the_backup_restores(empty_database):
    assert_same(
        fcc("restore", BACKUP), {"ok": True, "campaigns": 14, "running": ["activate-waits", "probing"]}
    )
    readings = recorded("readings")
    for command in ("list", "history swapped", "show week", "verdict week", "dead-letters", "check"):
        assert_same(fcc(*command.split()), readings[command])


def test_the_export_archives(empty_database, tmp_path):
    fcc("migrate")
    assert fronts.archive_released_export(tmp_path, "archive")["results"] == 2604
    assert_same(fcc("verdict", "archive"), recorded("readings")["verdict archive"])


def states(name):
    """The campaign's state, and that of its latest activation."""
    shown = fcc("show", name)
    return shown["state"], *(activation["state"] for activation in shown["activations"][-1:])


def probed(database):
    """The results of `probing`, whose locations are named after the step at which their job was stored."""
    query = """SELECT location_id, kind, status, started_at FROM results
               WHERE campaign_id = (SELECT id FROM campaigns WHERE name = 'probing')"""
    return sql(database, query)


def test_workers_carry_on_where_the_release_left_off(database, celery_worker, beat, celery_client):
    def set_clock(time):
        sql(database, "UPDATE clock.instant SET at = %s", f"2026-02-02T{time}-06:00")

    def run_clock_until(condition):
        """A second passes for each round of the prober, so that a slow machine makes no test late."""

        def step():
            prober_has_run = "at <= (SELECT committed_at FROM ticks WHERE name = 'probe')"
            sql(database, f"UPDATE clock.instant SET at = at + '1s' WHERE {prober_has_run}")
            return condition()

        wait_for(step, interval=0.1)

    for (request, arguments), first_answer in zip(REMEMBERED, recorded("remembered"), strict=True):
        assert_same(celery_client.call(request, **arguments), first_answer)
    assert states("swapped") == ("NOT_ACTIVE", "STOPPED")

    # The waiting commands are delivered.
    wait_for(lambda: states("activate-waits") == ("RUNNING", "RUNNING"))
    wait_for(lambda: states("stop-waits") == ("NOT_ACTIVE", "STOPPED"))

    # The speed tests that had begun give their measurements, which only the stored jobs can do.
    jobs = recorded("jobs")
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
    assert_same(fcc("dead-letters"), recorded("readings")["dead-letters"])
    assert fcc("check")["ok"]

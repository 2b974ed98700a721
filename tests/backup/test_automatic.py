"""Backups that happen by themselves, and the disk that they must not fill."""

import json
import shutil
import subprocess

import pytest
import redis

from fcc_models.refusal import Refusal
from fcc_workers import db, disk
from fcc_workers.backup.automatic import back_up_if_due
from fcc_workers.health import liveness
from fcc_workers.local.database import running_database
from fcc_workers.local.ports import free_port
from fcc_workers.programs import bin_dir
from tests.backup.test_backup import restore
from tests.support.views import listed
from tests.support.wait import wait_for
from tests.support.world import WEEK, at

KINDS = ("disk_low", "backup_failed", "backup_missing")


@pytest.fixture
def backups(configure, tmp_path):
    """A function that lists the folder of the automatic backups, which are on."""
    configure(backup_dir=tmp_path / "backups")
    return lambda: sorted(file.name for file in tmp_path.glob("backups/*"))


@pytest.fixture
def free(monkeypatch):
    """`free(n)` makes every disk one of 100 GB, with that many bytes free."""
    return lambda free: monkeypatch.setattr(shutil, "disk_usage", lambda _: (10**11, 10**11 - free, free))


def problems(world):
    return {each.kind: each.text for each in listed(world) if each.kind in KINDS}


def short_test(world, name, day, time="18:00"):
    world.now = at(day, time)
    world.create(name)
    world.ask("activate", name)
    world.deliver()
    world.report("started", campaign=name)
    world.wait(60)
    world.report("completed", campaign=name)


def test_one_private_backup_follows_each_evening(world, backups, tmp_path):
    world.running(schedule=WEEK)
    assert not back_up_if_due()
    world.now = at(12, "00:00")
    world.report("completed")
    assert (back_up_if_due(), back_up_if_due()) == (True, False)
    assert backups() == ["automatic-2027-01-12T060000Z.dump"]
    assert [
        path.stat().st_mode & 0o777
        for path in sorted(tmp_path.glob("backups*/**")) + list(tmp_path.glob("backups/*"))
    ] == [0o700, 0o600]


def test_an_evening_that_failed_is_backed_up_when_its_window_ends(world, backups):
    world.running(schedule=WEEK)
    world.report("failed")
    assert not back_up_if_due()
    world.now = at(12, "00:00")
    assert back_up_if_due()


def test_the_last_of_each_day_stay_longest_and_other_files_stay_for_good(world, backups, configure, tmp_path):
    configure(backups_kept=3)
    (tmp_path / "backups/.automatic-2027-01-01T000000Z.dump-killed").mkdir(parents=True)
    (tmp_path / "backups/fcc-2020-01-01.dump").touch()
    for number, when in enumerate(
        [(10, "12:00"), (11, "12:00"), (12, "12:00"), (12, "13:00"), (12, "14:00"), (13, "12:00")]
    ):
        short_test(world, f"test-{number}", *when)
        assert back_up_if_due()
    days = ["11T180100", "12T200100", "13T180100"]
    assert backups() == [*(f"automatic-2027-01-{each}Z.dump" for each in days), "fcc-2020-01-01.dump"]


@pytest.mark.parametrize("room", [0, 10_000])
def test_a_backup_without_room_is_a_problem_and_costs_no_older_one(world, backups, configure, free, room):
    configure(backups_kept=1)
    short_test(world, "first", 11)
    back_up_if_due()
    before = backups()
    short_test(world, "second", 12)
    free(2 * disk.LOW_BYTES + room)
    assert (back_up_if_due(), backups()) == (False, before)
    assert list(problems(world)) == ["backup_failed"]
    assert "would leave too little free" in problems(world)["backup_failed"]
    free(3 * disk.LOW_BYTES)
    assert (back_up_if_due(), problems(world)) == (True, {})
    assert backups() == ["automatic-2027-01-13T000100Z.dump"]


def test_a_backup_is_missing_a_day_after_an_evening_unless_they_are_off(world, backups, configure, tmp_path):
    back_up_if_due()
    short_test(world, "first", 11)
    world.wait(86400)
    assert problems(world) == {}
    world.wait(1)
    assert list(problems(world)) == ["backup_missing"]
    (tmp_path / "backups").touch()
    back_up_if_due()
    assert list(problems(world)) == ["backup_failed", "backup_missing"]
    configure(backup_dir=None)
    assert (back_up_if_due(), list(problems(world))) == (False, ["backup_failed", "backup_missing"])
    configure(backups_kept=0)
    assert (back_up_if_due(), problems(world)) == (False, {})


def test_a_worker_without_a_folder_leaves_the_backups_to_one_that_has(world, backups, configure, tmp_path):
    short_test(world, "first", 11)
    assert back_up_if_due()
    world.wait(60)
    configure(backup_dir=None)
    assert not back_up_if_due()
    configure(backup_dir=tmp_path / "backups")
    assert not back_up_if_due()


def test_a_restored_installation_makes_a_backup_of_its_own(
    world, backups, configure, create_database, tmp_path
):
    short_test(world, "first", 11)
    back_up_if_due()
    short_test(world, "second", 12)
    back_up_if_due()
    configure(database_url=create_database())
    restore(tmp_path / "backups" / backups()[-1])
    world.wait(10 * 86400)
    assert (problems(world), back_up_if_due()) == ({}, True)


@pytest.mark.slow
def test_fcc_up_backs_up_a_certification_and_a_new_folder_gives_the_same_filing(
    carrier, up, fcc, folder, configure, tmp_path
):
    def filed(out):
        assert fcc("export", "--filing", filing, "--out", out).returncode == 0
        record = json.loads(fcc("filings", "east", "--quarter", "2025Q1", "--json").stdout)
        assert [each["event"] for each in record].count("certified") == 1
        return record, {file.name: file.read_bytes() for file in out.iterdir()}

    carrier.quarter("east")
    carrier.on("2025-04-02")
    filing = carrier.export(quarter="2025Q1")["filing_id"]
    first = up()
    assert fcc("certified", "east", "--quarter", "2025Q1").returncode == 0
    [backup] = wait_for(lambda: list(folder.glob("backups/*.dump")))
    before = filed(tmp_path / "before")
    first.stop()

    configure(data_dir=tmp_path / "new", database_url=None)
    assert fcc("restore", backup).returncode == 0
    with running_database(create=False):
        assert filed(tmp_path / "after") == before


def test_a_filling_disk_is_a_problem_before_anything_fails(world, broker, free):
    free(disk.LOW_BYTES)
    assert problems(world) == {}
    free(4 * 10**9)
    assert "has only 4,000 MB free" in problems(world)["disk_low"]
    assert not any("disk" in reason for reason in liveness.reasons())


def test_a_full_disk_is_named(launch, configure, tmp_path):
    """Valkey runs on a disk of one megabyte, which only its own mount namespace has."""
    unshare, port = ["unshare", "--map-root-user", "--mount"], free_port()
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "small", tmp_path]).returncode:
        pytest.skip("this test needs mount namespaces")
    (small := tmp_path / "small").mkdir()
    on_small_disk = ["sh", "-c", 'mount -t tmpfs -o size=1m small "$0" && exec "$@"', small]
    options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", small, "--appendonly", "yes"]
    valkey = launch(*unshare, *on_small_disk, bin_dir() / "valkey-server", *options, ready_line="Ready to")
    configure(
        data_dir=f"/proc/{valkey.pid}/root{small}",
        broker_url=(url := f"redis://127.0.0.1:{port}"),
        database_url=f"postgresql://fcc@127.0.0.1:{free_port()}/fcc",
    )
    redis.Redis.from_url(url).set("large", bytes(2_000_000))
    assert liveness.reasons()[:2] == [
        "The disk of FCC_DATA_DIR is full.",
        "Redis (FCC_BROKER_URL) cannot write, because its disk is full.",
    ]
    with pytest.raises(Refusal, match=r"the disk of \S+/small is full"), db.refuse_if_unavailable():
        db.migrate()

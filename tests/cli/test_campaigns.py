"""The commands as a user runs them. None needs Redis or a worker."""

import json
from datetime import date

import pytest

from fcc_workers import db
from fcc_workers.engine.ingest import ingest

YEAR = date.today().year + 1  # noqa: DTZ011
TOML = f"""
name = "kansas"
timezone = "America/Chicago"
download_mbps = 25
upload_mbps = 3
schedule = {{week_of = {YEAR}-02-11}}
targets = {{download_url = "http://a.test/d", upload_url = "http://a.test/u", ping_host = "example.net"}}
locations = [{{location_id = "1", subscriber_id = "S1", device = "SN1"}}]
"""


@pytest.fixture
def fcc(fcc_in_process):
    return fcc_in_process


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "kansas.toml").write_text(TOML)
    return path


def test_a_campaign_from_create_to_stop(database, fcc, file):
    assert "Nothing will run until it is activated" in fcc("create", file).stdout
    told = fcc("activate", "kansas", "--at", f"{YEAR}-02-12T12:00-06:00").stdout
    assert "This passes over the windows of" in told
    assert f"{YEAR}-02-11 18:00:00 CST" in told
    assert json.loads(fcc("list", "--json").stdout) == [
        {"campaign": "kansas", "state": "SCHEDULED", "scheduled_at": f"{YEAR}-02-12T18:00:00Z"}
    ]
    assert "It runs now, until" in fcc("activate", "kansas", "--now").stdout
    file.write_text(TOML.replace("25", "100"))
    assert "Stored revision 2 of kansas" in fcc("update", file).stdout
    assert json.loads(fcc("stop", "kansas", "--json").stdout)["command_published"] is True

    denied = fcc("pause", "kansas")
    assert (denied.returncode, denied.stderr) == (1, "fcc: cannot pause kansas: it is NOT_ACTIVE\n")
    assert "USER_STOP" in fcc("show", "kansas").stdout
    assert "STOP_REQUESTED" in fcc("history", "kansas").stdout
    assert fcc("check").returncode == 0
    with db.transaction() as tx:
        tx.exec_driver_sql("DELETE FROM commands")
    broken = fcc("check")
    assert (broken.returncode, broken.stdout[:17]) == (1, "Broken by kansas:")


def test_several_files_are_stored_together_and_one_is_read_back_edited_and_retired(database, fcc, file):
    (other := file.with_name("iowa.toml")).write_text(TOML.replace("kansas", "iowa"))
    assert "Created iowa, with 1 location." in fcc("create", file, other).stdout
    other.write_text(fcc("definition", "iowa").stdout.replace("upload_mbps = 3", "upload_mbps = 5"))
    assert fcc("update", file, other, "--dry-run", "--based-on", "1").stdout.splitlines() == [
        "Nothing would change in kansas.",
        "Would store revision 2 of iowa.",
        "  upload_mbps changes from 3 to 5.",
        "It applies from the next time it is activated.",
    ]
    assert "iowa is retired" in fcc("retire", "iowa").stdout
    assert "NOT_ACTIVE (retired)" in fcc("list", "--all").stdout


def test_dead_letters_stay_json_and_text(database, fcc):
    with db.transaction() as tx:
        ingest(tx, [{"type": "\x1b[2J[bold]", "bytes": float("nan"), "\ud800": 1}], "test")
    [letter] = json.loads(fcc("dead-letters", "--json").stdout, parse_constant=pytest.fail)
    assert letter["report"] == {"type": "\x1b[2J[bold]", "bytes": "NaN", r"\ud800": 1}
    assert r"\x1b[2J[bold]" in fcc("dead-letters").stdout
    assert json.loads(fcc("replay", "--json").stdout)["dead_lettered"] == 1


def test_windows_need_no_server(fcc, file):
    assert json.loads(fcc("windows", file, "--after", f"{YEAR}-02-17T23:00-06:00", "--json").stdout) == [
        {"starts_at": f"{YEAR}-02-17T18:00:00-06:00", "ends_at": f"{YEAR}-02-18T00:00:00-06:00"}
    ]

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import select

from fcc_models.tables import activations, campaigns, revisions
from fcc_workers import db

FILE = """
name = "week"
timezone = "America/Chicago"
download_mbps = 25
upload_mbps = 3
schedule = { week_of = 2099-01-11 }
targets = { download_url = "http://s.test/d", upload_url = "http://s.test/u", ping_host = "s.test" }
locations = [{ location_id = "1", subscriber_id = "S1", device = "SN1" }]
"""


def test_practice_runs_a_marked_copy_at_once_and_leaves_the_campaigns_name_free(
    database, fcc_in_process, tmp_path
):
    (file := tmp_path / "week.toml").write_text(FILE)
    answer = json.loads(fcc_in_process("practice", file, "--minutes", 5, "--json").stdout)
    with db.transaction() as tx:
        campaign, activation = tx.execute(select(campaigns)).one(), tx.execute(select(activations)).one()
        stored = tx.scalar(select(revisions.c.definition))
    assert answer["campaign"] == campaign.name
    assert campaign.name.startswith("week-practice-")
    assert (campaign.state, campaign.practice) == ("RUNNING", True)
    assert activation.ends_at - activation.starts_at == timedelta(minutes=5)
    assert "schedule" not in stored
    assert (stored["cadence"]["speed_every_seconds"], stored["cadence"]["latency_every_seconds"]) == (300, 60)


def test_practice_refuses_a_length_that_is_none(fcc_in_process):
    refused = fcc_in_process(
        "practice", Path(__file__).parents[2] / "examples/campaign.toml", "--minutes", "nan"
    )
    assert (refused.returncode, refused.stderr) == (1, "fcc: --minutes: must be above 0, and at most 1440\n")


def test_only_the_named_locations_are_practised(database, fcc_in_process, tmp_path):
    others = "".join(f', {{ location_id = "{n}", subscriber_id = "S{n}", device = "SN{n}" }}' for n in (2, 3))
    (file := tmp_path / "week.toml").write_text(FILE.replace('"SN1" }', '"SN1" }' + others))
    assert fcc_in_process("practice", file, "--location", "9").stderr == "fcc: week has no location '9'\n"
    fcc_in_process("practice", file, "--location", "3", "--location", "1")
    with db.transaction() as tx:
        stored = tx.scalar(select(revisions.c.definition))
    assert [each["location_id"] for each in stored["locations"]] == ["3", "1"]


def test_a_second_run_in_the_same_second_is_told_to_ask_again(
    database, fcc_in_process, tmp_path, monkeypatch
):
    now = datetime.now(UTC)
    monkeypatch.setattr(db, "now", lambda tx: now)
    (file := tmp_path / "week.toml").write_text(FILE)
    assert fcc_in_process("practice", file, "--minutes", 5).returncode == 0
    for minutes in (5, 6):
        assert "was started a moment ago" in fcc_in_process("practice", file, "--minutes", minutes).stderr

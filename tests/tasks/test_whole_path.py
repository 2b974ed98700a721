from datetime import UTC, datetime, timedelta

import pytest

from tests.support.campaigns import definition, make_due, schedule, sql
from tests.support.wait import wait_for


def test_a_campaign_runs_from_its_instant_to_completed(celery_setup, beat, celery_client, acs, fcc):
    celery_client.ok("create", definitions=[definition("kansas")])
    at = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=2)
    celery_client.ok("activate", campaign="kansas", at=at.isoformat())

    command = acs.wait_for("kansas", seq=1)
    assert command["type"] == "ACTIVATE"
    assert datetime.fromisoformat(command["ends_at"]) == at + timedelta(seconds=600)
    assert command["definition"]["locations"][0]["device"] == "SN0001"

    about = {"activation_id": command["activation_id"]}
    result = {"type": "result", "location_id": "1000001", "kind": "latency", "status": "crosstalk"}
    reports = [{"type": "started"}, {**result, "started_at": at.isoformat()}, {"type": "completed"}]
    assert celery_client.ok("report", reports=[about | report for report in reports])["accepted"] == 3

    [activation] = celery_client.wait_for_state("kansas", "COMPLETED")["activations"]
    assert (activation["state"], activation["results"]) == ("COMPLETED", 1)
    assert fcc("check").returncode == 0


@pytest.mark.parametrize("more_settings", [{"overrun_grace_seconds": 1}], ids=[""])
def test_beat_reactivates_a_campaign_for_its_next_window(celery_setup, beat, celery_client, acs):
    every_two_seconds = definition("kansas", schedule={"cron": "*/2 * * * * *"})
    celery_client.ok("create", definitions=[every_two_seconds])
    celery_client.ok("activate", campaign="kansas")

    def complete_each():  # on a slow machine an ACTIVATE may expire unsent, but never all of them
        commands = [command for command in acs.received("kansas") if command["type"] == "ACTIVATE"]
        for command in commands:
            celery_client.report("completed", command)
        return commands if len(commands) > 1 else None

    first, second, *_ = wait_for(complete_each, interval=0.2)
    assert datetime.fromisoformat(second["starts_at"]) >= datetime.fromisoformat(first["ends_at"])


def test_two_beats_start_each_campaign_once(celery_setup, spawn, celery_client, acs, database):
    names = [f"c{n}" for n in range(30)]
    schedule(celery_client, *names)
    spawn("beat", "beat")
    make_due(database)

    assert {acs.wait_for(name, seq=1)["type"] for name in names} == {"ACTIVATE"}
    assert sql(database, "SELECT count(*) FROM activations") == [(30,)]
    assert sql(database, "SELECT count(*) FROM commands") == [(30,)]

import httpx
import pytest

from fcc_workers.local.ports import free_port
from tests.support.campaigns import make_due, schedule, sql
from tests.support.wait import wait_for

SPOIL = """
    CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF (SELECT name FROM campaigns WHERE id = NEW.campaign_id) = 'bad' THEN RAISE 'spoilt row'; END IF;
        RETURN NEW;
    END $$;
    CREATE TRIGGER spoil BEFORE INSERT ON activations FOR EACH ROW EXECUTE FUNCTION spoil()
"""


@pytest.fixture
def more_settings():
    return {"flower_port": free_port(), "flower_password": "open, sesame"}


@pytest.mark.slow
def test_a_bad_row_is_stored_and_the_others_go_on(celery_setup, beat, celery_client, acs, database, fcc):
    schedule(celery_client, "first", "bad", "last")
    sql(database, SPOIL)
    make_due(database)

    assert [acs.wait_for(name, seq=1)["type"] for name in ("first", "last")] == ["ACTIVATE", "ACTIVATE"]
    failure = wait_for(lambda: celery_client.ok("status", campaign="bad")["failure"])
    assert "spoilt row" in failure["message"]
    assert "Traceback" in failure["traceback"]

    sql(database, "DROP TRIGGER spoil ON activations")
    assert fcc("retry").returncode == 0
    acs.wait_for("bad", seq=1)
    assert celery_client.ok("status", campaign="bad")["failure"] is None


@pytest.mark.slow
def test_flower_shows_counts_and_tracebacks_but_no_idle_ticks(
    celery_setup, spawn, celery_client, database, more_settings
):
    spawn("beat", "flower")
    address = f"http://127.0.0.1:{more_settings['flower_port']}"
    flower = httpx.Client(base_url=address, auth=("fcc", "open, sesame"), trust_env=False)
    assert flower.get("/tasks", auth=None).status_code == 401

    def tasks(name, state):
        return list(flower.get("/api/tasks", params={"taskname": name, "state": state}).json().values())

    wait_for(lambda: celery_client.call("status", campaign="none") and tasks("fcc.status", "SUCCESS"))
    wait_for(lambda: len(sql(database, "SELECT name FROM ticks")) >= 4)
    schedule(celery_client, "one", "two", "three")
    make_due(database)
    [busy] = wait_for(lambda: tasks("fcc.tick.schedule", "SUCCESS"))
    assert "3" in busy["result"]

    schedule(celery_client, "bad")
    sql(database, SPOIL)
    make_due(database)
    failed = wait_for(lambda: tasks("fcc.tick.schedule", "FAILURE"))[0]
    assert "spoilt row" in flower.get(f"/task/{failed['uuid']}").text
    assert "Traceback" in failed["traceback"]

    everything = flower.get("/api/tasks")
    assert "S0001" not in everything.text
    # Not by name alone: a task has none until its first event is in, or if that came before Flower.
    for task in everything.json().values():
        assert task["name"] not in ("fcc.tick.reactivation", "fcc.tick.watchdog")
        assert "'claimed': 0" not in (task["result"] or "")

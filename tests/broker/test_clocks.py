"""Ticks keep coming, and keep being taken, whatever a host's clock does."""

import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
import redis

from fcc_workers.local.children import Child
from tests.support.campaigns import sql
from tests.support.wait import wait_for

# libfaketime 0.9.10 breaks Python's time.sleep when it leaves the monotonic clock alone.
BEAT = """
import runpy, select, time
time.sleep = lambda seconds: select.select([], [], [], seconds)
runpy.run_module("celery", run_name="__main__")
"""


@pytest.mark.slow
def test_ticks_commit_while_beats_clock_steps_back_and_forth(
    spawn, database, broker, needs, tmp_path, monkeypatch
):
    faketime = needs(shutil.which("faketime"), "faketime")
    library = subprocess.check_output([faketime, "-f", "+0", "printenv", "LD_PRELOAD"], text=True).strip()
    offset = tmp_path / "offset"
    offset.write_text("+0")
    (tmp_path / "beat.py").write_text(BEAT)
    spawn("ticks")
    with monkeypatch.context() as patch:
        patch.setenv("LD_PRELOAD", library)
        patch.setenv("FAKETIME_TIMESTAMP_FILE", str(offset))
        patch.setenv("FAKETIME_NO_CACHE", "1")
        patch.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")
        spawn(Child(f"{tmp_path}/beat.py -A fcc_workers beat -l INFO", "beat: Starting"))

    def last_commit():
        return sql(database, "SELECT committed_at FROM ticks WHERE name = 'schedule'")

    def beats_offset_hours():  # No worker takes the watchdog's ticks, so the newest shows beat's time.
        newest = json.loads(redis.Redis.from_url(broker).lindex("fcc.reports", 0))
        return round(
            (datetime.fromisoformat(newest["headers"]["expires"]) - datetime.now(UTC)) / timedelta(hours=1)
        )

    wait_for(last_commit)
    for hours in (-1, 1, 0):
        offset.with_name("next").write_text(f"{hours:+}h")
        offset.with_name("next").replace(offset)
        wait_for(lambda hours=hours: beats_offset_hours() == hours)
        for _ in range(3):
            before = last_commit()
            wait_for(lambda before=before: last_commit() != before)


@pytest.mark.slow
def test_when_every_tick_has_expired_a_few_still_run_and_the_log_says_so(
    spawn, celery_client, database, broker
):
    expired = datetime.now(UTC) - timedelta(minutes=1)
    for name in ["schedule"] * 50 + ["outbox"]:
        celery_client.app.send_task(f"fcc.tick.{name}", queue="fcc.ticks", expires=expired)
    [worker] = spawn("ticks")
    wait_for(lambda: sql(database, "SELECT name FROM ticks ORDER BY name") == [("outbox",), ("schedule",)])
    assert 1 <= worker.output().count("fcc.tick.schedule is running late: this machine is overloaded") < 25

"""Stored jobs on `fcc.background`."""

import os
import signal
from contextlib import contextmanager

import httpx
import psutil
import psycopg
import pytest

from fcc_models.refusal import Refusal
from fcc_workers.leases import lease
from fcc_workers.local.children import WORKER, Child
from fcc_workers.local.ports import free_port
from fcc_workers.services import job_runner
from tests.support import weeks
from tests.support.campaigns import sql
from tests.support.chat import Chat
from tests.support.wait import wait_for

PING = "01,S01,speed.example.net,2025-01-13 18:00:05:000-06:00,20,1,1,1,"
FILES = {
    "file": b'name = "past"\ntimezone = "America/Chicago"\ndownload_mbps = 25\nupload_mbps = 3\n',
    "speed": weeks.SPEED_HEADER.encode(),
    "latency": f"{weeks.LATENCY_HEADER}\n{PING}".encode(),
}


@pytest.fixture
def more_settings():
    return {"tick_seconds": 0.1, "flower_port": free_port(), "flower_password": "sesame"}


def run_next(service):
    with lease(service, 60) as held:
        return job_runner.run_next(service, held)


@contextmanager
def imports_held_up(database):
    """An import waits for this lock after it has read its files."""
    with psycopg.connect(database) as other:
        other.execute("LOCK results IN SHARE MODE")
        yield


def importing_process(worker, database):
    waiting = """SELECT client_port FROM pg_stat_activity
                 WHERE datname = current_database() AND wait_event = 'relation'"""
    [(port,)] = wait_for(lambda: sql(database, waiting))
    pool = psutil.Process(worker.pid).children()
    return next((each for each in pool if port in [one.laddr.port for one in each.net_connections()]), None)


@pytest.mark.slow
def test_a_slow_import_delays_no_alert_and_starts_again_only_if_its_process_dies(
    database, program, spawn, configure, more_settings
):
    def attempts():
        return sql(database, "SELECT attempts FROM jobs")[0][0]

    def shown():
        address = f"http://127.0.0.1:{more_settings['flower_port']}/api/tasks"
        tasks = httpx.get(address, auth=("fcc", "sesame"), trust_env=False).json().values()
        return [(task["name"].removeprefix("fcc.background."), task["state"]) for task in tasks]

    with Chat() as chat, imports_held_up(database):
        configure(alert_url=chat.url)
        worker, *_ = spawn(Child(f"{WORKER} -Q fcc.background -c 1", " ready."), "beat", "flower")
        location = program.post("/FCC/archive", files=FILES).headers["location"]
        frozen = importing_process(worker, database)
        frozen.suspend()

        program.post("/FCC/report", json={"reports": ["nonsense"]})
        wait_for(lambda: [body for _, body in chat.posts if body["kind"] == "dead_letters"])
        long_after = (
            "SELECT 1 FROM ticks, jobs WHERE name = 'imports' AND committed_at > attempted_at + '4 s'"
        )
        wait_for(lambda: sql(database, long_after))
        assert (attempts(), program.get(location).json()["state"]) == (1, "running")

        os.kill(frozen.pid, signal.SIGKILL)
        wait_for(lambda: attempts() == 2)
    assert wait_for(lambda: program.get(location).json()["answer"])["results"] == 1
    assert "Job 1 (archive) was cut short in attempt 1" in worker.output()
    wait_for(lambda: {("imports", "FAILURE"), ("imports", "SUCCESS"), ("alerts", "SUCCESS")} <= set(shown()))
    assert [name for name, _ in shown() if name in ("imports", "preflights")] == ["imports"] * 2


def test_a_job_that_keeps_crashing_fails_after_three_attempts_with_pauses(world, program, monkeypatch):
    location = program.post("/FCC/archive", files=FILES).headers["location"]
    monkeypatch.setattr(job_runner, "run", lambda *_: 1 / 0)
    for _ in range(3):
        with pytest.raises(ZeroDivisionError):
            run_next("archive")
        assert run_next("archive") == {}
        world.wait(31)
    run_next("archive")
    job = program.get(location).json()
    assert (job["state"], job["answer"]["code"]) == ("failed", "job_cut_short")
    assert job["answer"]["values"] == {"attempts": 3}
    assert world.sql("SELECT FROM job_files") == []


def test_a_job_that_loses_its_lease_stops_and_in_the_end_gives_the_cause(world, program, configure):
    configure(acs="simulated")
    world.create()
    location = program.post("/FCC/preflight", json={"campaign": "kansas"}).headers["location"]
    cut = """SELECT pg_terminate_backend(pid, 5000) FROM pg_locks JOIN pg_stat_activity USING (pid)
             WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND datname = current_database()"""
    for _ in range(3):
        assert program.get(location).json()["answer"] is None
        with pytest.raises((Refusal, RuntimeError)), lease("preflights", 60) as held:
            world.sql(cut)
            job_runner.run_next("preflight", held)
        world.wait(31)
    job = program.get(location).json()
    assert (job["done"], job["answer"]["code"]) == (0, "database_error")


def test_a_refused_job_keeps_its_code_and_values_and_is_logged(world, program, configure, caplog):
    configure(acs="simulated")
    world.create()
    location = program.post("/FCC/preflight", json={"campaign": "kansas"}).headers["location"]
    world.sql("""UPDATE jobs SET arguments = '{"campaign": "gone"}'""")
    assert run_next("preflight") == {"job": 1, "refused": 1}
    assert program.get(location).json()["answer"] == Refusal("unknown_campaign", name="gone").as_json()
    assert "Job 1 (preflight) was refused: unknown_campaign" in caplog.text

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from fcc_workers import db
from fcc_workers.web.lock_waits import LockWaits
from tests.support.wait import wait_for


@pytest.fixture
def holder(world, database):
    """Another client, which holds the row of kansas."""
    world.create("kansas", "nebraska")
    with psycopg.connect(database) as holder:
        holder.execute("SELECT FROM campaigns WHERE name = 'kansas' FOR UPDATE")
        yield holder


@pytest.fixture
def waiting(monkeypatch):
    """A list with an entry for each request that has begun to wait."""
    begun, retry = [], LockWaits._retry

    async def counted(*arguments):
        begun.append(arguments)
        return await retry(*arguments)

    monkeypatch.setattr(LockWaits, "_retry", counted)
    monkeypatch.setattr(db, "LOCK_SECONDS", 600)
    return begun


def test_requests_for_a_locked_campaign_hold_up_no_other_and_keep_their_order(program, holder, waiting):
    def ask(verb, campaign="kansas"):
        return program.post(f"/FCC/{verb}", json={"campaign": campaign}).json()

    verbs = ["activate", "stop"] * 22  # More than the server's 40 threads and 15 connections.
    with ThreadPoolExecutor(len(verbs)) as pool, holder:
        answers = []
        for verb in verbs:
            answers.append(pool.submit(ask, verb))
            wait_for(lambda: len(waiting) == len(answers), interval=0.005)
        assert ask("activate", "nebraska")["state"] == "RUNNING"
        assert ask("status")["state"] == "NOT_ACTIVE"
        assert not any(answer.done() for answer in answers)
    # Out of order, some would have been denied.
    assert [answer.result()["ok"] for answer in answers] == [True] * len(verbs)


@pytest.mark.parametrize("route", ["activate", "retire"])
def test_a_request_that_waits_in_vain_is_told_of_the_lock(program, holder, monkeypatch, route):
    monkeypatch.setattr(db, "LOCK_SECONDS", 0.1)
    response = program.post(f"/FCC/{route}", json={"campaign": "kansas"})
    assert response.status_code == 503
    assert "another database session has held a lock" in response.json()["message"]

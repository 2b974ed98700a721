"""Readers hold up no stop, no report and no health check."""

import json
import socket
from contextlib import ExitStack
from functools import wraps

import psycopg
import pytest

from fcc_workers.services import files, results
from fcc_workers.web import turns
from tests.support.wait import wait_for
from tests.support.web import TOKEN
from tests.support.world import result

MANY = 45  # More than the server's 40 threads and 15 connections.
EXPORT = "POST /FCC/export", json.dumps({"campaigns": ["week"], "incomplete": True})


@pytest.fixture
def asleep(world, database):
    """Make exports and lists of results wait inside PostgreSQL. Gives a function that counts such waits."""
    works = [(service, service.work) for service in (files.export, results.results)]
    for service, work in works:
        vars(service)["work"] = wraps(work)(lambda tx, *_: tx.exec_driver_sql("SELECT pg_sleep(600)"))
    sleeping = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    with psycopg.connect(database, autocommit=True) as watcher:
        yield lambda: watcher.execute(f"SELECT {sleeping}").rowcount
        for service, work in works:
            vars(service)["work"] = work
        wait_for(lambda: not watcher.execute(f"SELECT pg_cancel_backend(pid) {sleeping}").rowcount)


def send(program, clients, line, body=""):
    client = clients.enter_context(socket.create_connection((program.base_url.host, program.base_url.port)))
    head = f"{line} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {len(body)}"
    client.sendall(f"{head}\r\n\r\n{body}".encode())


def test_readers_get_only_their_share_so_that_steering_always_gets_through(world, broker, program, asleep):
    world.running()
    with ExitStack() as clients:
        for _ in range(MANY):
            send(program, clients, *EXPORT)
            send(program, clients, "GET /FCC/results?campaign=kansas")
        wait_for(lambda: asleep() == sum(turns.SHARES.values()))

        reported = program.post("/FCC/report", json={"reports": [result(world.activation()["id"])]})
        assert reported.json()["accepted"] == 1
        assert program.post("/FCC/stop", json={"campaign": "kansas"}).json()["state"] == "NOT_ACTIVE"
        assert not [reason for reason in program.get("/healthz").json()["reasons"] if "PostgreSQL" in reason]
        assert asleep() == sum(turns.SHARES.values())


def test_a_heavy_read_ends_when_its_client_leaves(program, asleep):
    with ExitStack() as clients:
        for _ in range(15):
            send(program, clients, *EXPORT)
        wait_for(lambda: asleep() == turns.SHARES["heavy"])
    assert program.get("/FCC/check").json()["ok"]  # It is heavy too, and so queues behind all of them.
    wait_for(lambda: asleep() == 0)


def test_a_reader_that_gets_no_turn_is_told_so(program, asleep, monkeypatch):
    with ExitStack() as clients:
        for _ in range(turns.SHARES["heavy"]):
            send(program, clients, *EXPORT)
        wait_for(lambda: asleep() == turns.SHARES["heavy"])
        monkeypatch.setattr(turns, "WAIT_SECONDS", 0.05)
        refused = program.get("/FCC/check")
    assert (refused.status_code, refused.json()["code"]) == (503, "server_busy")

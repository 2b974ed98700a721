"""In a practice run, the real test server is asked what it saw of each speed test."""

from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Barrier

import httpx
import pytest

from fcc_models.api.verdicts import ExplainRequest
from fcc_models.definition import Definition
from fcc_workers import db
from fcc_workers.engine import definitions
from fcc_workers.local.ports import free_port
from fcc_workers.prober import witness
from fcc_workers.prober.gateway import Diagnostic, Transfer
from fcc_workers.prober.job_table import Step
from fcc_workers.prober.state import GatewayCall
from fcc_workers.services.verdicts import explain
from fcc_workers.test_server.witness import SeenTransfer
from tests.support.actor import TESTER
from tests.support.lab import definition
from tests.support.speed_server import serving, speed_server
from tests.support.web import words


def targets(url):
    return {"download_url": f"{url}/download/9?a=b", "upload_url": f"{url}/upload", "ping_host": "a.test"}


def run(lab, url, practice=True, **changes):
    wanted = definition(targets=targets(url), **changes)
    with db.transaction() as tx:
        definitions.create(tx, [Definition.model_validate(wanted)], TESTER, practice=practice)
    lab.resume(wanted)
    lab.run()
    assert set(lab.statuses()) == {"ok"}
    with db.transaction() as tx:
        return tx.exec_driver_sql("SELECT * FROM witnessed_speeds ORDER BY location_id, kind").all()


@pytest.fixture
def server(lab):
    """It sees 20 Mbit/s of every test. The router `true` says so, `near` says 21.9, and `false` says 22.1."""
    with speed_server() as server:

        def outcome(run, of_ping=lab.routers.outcome):
            if run.diagnostic.kind == "latency":
                return of_ping(run)
            tag = httpx.URL(run.diagnostic.target).params.get("tag", "")
            server.witness.begin(tag)
            server.witness.end(tag, SeenTransfer(37_500_000, 0, 15))
            mbps = {"true": 20, "near": 21.9, "false": 22.1}[run.diagnostic.device]
            return Transfer(run.began_at, run.ends_at, round(mbps * 15e6 / 8))

        lab.routers.outcome = outcome
        yield server


def test_each_speed_of_a_practice_run_is_stored_beside_the_servers(lab, server):
    rows = run(lab, server.url, devices=("true", "near", "false"))
    assert [(row.location_id, row.kind, row.device_mbps, row.server_mbps) for row in rows] == [
        (device, kind, pytest.approx(mbps), 20)
        for device, mbps in (("false", 22.1), ("near", 21.9), ("true", 20))
        for kind in ("download", "upload")
    ]
    assert len({each.diagnostic.target for each in lab.runs("download", "upload")}) == 6


def test_a_real_week_has_no_tags(lab, server):
    assert run(lab, server.url, practice=False, devices=("true",)) == []
    assert not any("tag=" in each.diagnostic.target for each in lab.runs())


def test_a_server_that_cannot_be_asked_fails_no_test(lab):
    assert run(lab, f"http://127.0.0.1:{free_port()}") == []


@pytest.mark.parametrize("answer", [b"\r\n", b'Content-Length: 25\r\n\r\n{"bytes": 1,"seconds": 0}'])
def test_nor_does_one_that_answers_something_else(lab, answer):
    methods = {"do_GET": lambda handler: handler.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)}
    with serving(
        ThreadingHTTPServer(("127.0.0.1", 0), type("Other", (BaseHTTPRequestHandler,), methods))
    ) as other:
        assert run(lab, other.url) == []


def test_all_of_a_batch_is_asked_at_once_so_that_a_silent_server_costs_one_wait(monkeypatch):
    together, now = Barrier(40, timeout=20), datetime.now(UTC)
    monkeypatch.setattr(witness, "_ask", lambda diagnostic, transfer: together.wait())
    tests = [Diagnostic("a", n, "upload", witness.tagged("http://a.test/"), 1, 1, now) for n in range(40)]
    collected = [(GatewayCall(Step.COLLECT, test, now, 0), Transfer(now, now, 1)) for test in tests]
    assert {turn for _, turn in witness.with_testimony(collected)} == set(range(40))


def test_a_location_whose_figures_differ_by_over_a_tenth_is_not_ready(lab, server, person, world):
    world.now = datetime.now(UTC)
    wanted = definition(targets=targets(server.url), devices=("near", "false"), download_mbps=20)
    world.do(definitions.create, [Definition.model_validate(wanted)], TESTER)
    run(lab, server.url, name="c-practice-1", devices=("near", "false"), download_mbps=20)
    world.now = lab.now
    page = words(person.get("/campaign/readiness?name=c"))
    assert "1 of 2 locations ready" in page and "Upload: 21.90 Mbit/s, and the test server saw 20.00." in page
    rows = page.partition("Tests passed")[2]
    assert rows.index("false") < rows.index("Over a tenth from what the test server saw") < rows.index("near")
    [explained] = explain(TESTER, ExplainRequest(campaigns=["c-practice-1"]))
    assert "what the test server saw: location false." in " ".join(explained.verdict.warnings)
    [table] = [table for table in explained.tables if "test server" in table.title]
    assert table.rows[0] == ["false", "Download", "22.10 Mbit/s", "20.00 Mbit/s", "no"]

"""The API as another service uses it: reading, uploading, exporting and polling jobs."""

import hashlib
import io
import json
import socket
from pathlib import Path
from zipfile import ZipFile

import pytest

from fcc_workers.web.body import MAX_UPLOAD_BYTES
from tests.support import weeks
from tests.support.wait import wait_for
from tests.support.web import TOKEN

EXAMPLES = Path(__file__).parents[2] / "examples"
QUARTER = {"file": (EXAMPLES / "quarter.toml").read_bytes(), "sample": (EXAMPLES / "sample.csv").read_bytes()}
PAST = b'name = "past"\ntimezone = "America/Chicago"\ndownload_mbps = 25\nupload_mbps = 3\n'


@pytest.fixture
def exported(database, program):
    """The files of an evening of the campaign `week`."""
    weeks.create()
    weeks.store(weeks.evenings([0]))
    response = program.post("/FCC/export", json={"campaigns": ["week"], "incomplete": True})
    assert response.headers["content-disposition"] == 'attachment; filename="week-2025Q1.zip"'
    with ZipFile(io.BytesIO(response.content)) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def test_a_quarter_is_read_exported_and_certified(exported, program):
    assert list(exported) == ["speed.csv", "latency.csv", "manifest.json"]
    hashes = json.loads(exported["manifest.json"])["files"]
    assert hashes["speed.csv"]["sha256"] == hashlib.sha256(exported["speed.csv"]).hexdigest()

    started, query = [], {"campaign": "week", "kind": "latency", "limit": 100}
    while (page := program.get("/FCC/results", params=query).json())["next"]:
        started, query = started + page["items"], query | {"cursor": page["next"]}
    assert len({each["started_at"] for each in started + page["items"]}) == 360

    assert program.get("/FCC/verdict?campaign=week&quarter=2025Q1").json()["download"]["tests"] == 6
    assert program.get("/FCC/definition?campaign=week").json()["name"] == "week"
    assert program.post("/FCC/certified", json={"campaigns": ["week"], "quarter": "2025Q1"}).json()["ok"]
    assert program.get("/FCC/standing?year=2025").json()["items"][0]["quarters"][0]["filing"] == "certified"
    trail = program.get("/FCC/audit?campaign=week").json()["items"]
    assert [(each["actor"], each["action"]) for each in trail] == [
        ("FCC_API_TOKEN", "export"),
        ("FCC_API_TOKEN", "certified"),
    ]


def test_a_campaign_is_created_from_uploaded_files_and_practised(world, program):
    [name] = program.post("/FCC/create", files=QUARTER).json()["created"]
    faster = QUARTER | {"file": QUARTER["file"].replace(b"upload_mbps = 3", b"upload_mbps = 2")}
    assert program.post("/FCC/update", files=faster, data={"dry-run": "true"}).json()["updated"] == [name]
    assert world.status(name)["revision"] == 1
    assert program.post("/FCC/practice", json={"campaign": name, "minutes": 1}).json()["state"] == "RUNNING"


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("list?limit=1001", {}, "limit: "),
        ("list?cursor=forged", {}, "cursor: "),
        ("list?limt=5", {}, "limt: unknown key"),
        ("history?campaign=a&campaign=b", {}, "campaign: given twice"),
        ("results?evening=tomorrow", {}, "evening: "),
        ("verdict", {}, "give either"),
        ("create", {"files": {"sample": b""}}, "file: missing"),
        ("create", {"files": {"file": QUARTER["file"]}}, "sample: sample.csv was not given"),
        ("create", {"files": QUARTER | {"sample": ("<b>.csv", b"a,b")}}, "<b>.csv: no header"),
        (
            "create",
            {"content": b"x", "headers": {"Content-Type": "multipart/form-data"}},
            "body: not a multipart",
        ),
        ("create", {"files": QUARTER, "data": {"reason": "x" * 300_000}}, "body: not a multipart"),
        ("archive", {"json": {}}, "body: must be a multipart form"),
    ],
)
def test_bad_input_is_refused_by_its_field(program, path, options, message):
    response = program.request("POST" if options else "GET", f"/FCC/{path}", **options)
    assert (response.status_code, response.json()["message"][: len(message)]) == (422, message)


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(program):
    head = f"POST /FCC/archive HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {TOKEN}\r\n"
    head += f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {MAX_UPLOAD_BYTES + 1}\r\n\r\n"
    with socket.create_connection((program.base_url.host, program.base_url.port), timeout=60) as connection:
        connection.sendall(head.encode())
        assert connection.recv(1000).startswith(b"HTTP/1.1 413 ")


def test_an_upload_that_the_disk_cannot_take_is_an_outage(program, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    response = program.post("/FCC/inspect-sample", files={"sample": b"x" * 1_100_000})
    assert (response.status_code, "TMPDIR" in response.json()["message"]) == (503, True)


@pytest.mark.parametrize("more_settings", [{"acs": "simulated"}])
def test_a_worker_carries_out_an_archive_and_a_preflight(exported, program, celery_worker, beat):
    files = {"file": PAST, "speed": exported["speed.csv"], "latency": exported["latency.csv"]}
    queued = [
        program.post(
            "/FCC/archive",
            files=files | {"file": PAST.replace(b"past", b"other"), "speed": ("mine.csv", b"")},
        ),
        program.post("/FCC/archive", files=files),
        program.post("/FCC/preflight", json={"campaign": "week"}),
    ]
    assert {response.status_code for response in queued} == {202}

    def finished(response):
        job = program.get(response.headers["location"]).json()
        return job["answer"] and job

    refused, archived, checked = (wait_for(lambda r=r: finished(r), timeout=120) for r in queued)
    assert (refused["state"], refused["answer"]["message"][:9]) == ("failed", "mine.csv:")
    assert (archived["state"], archived["answer"]["results"]) == ("done", 372)
    assert (checked["state"], checked["answer"]["locations"][0]["location_id"]) == ("done", "01")
    [entry] = program.get("/FCC/audit?campaign=past").json()["items"]
    assert (entry["actor"], entry["front"], entry["action"]) == ("FCC_API_TOKEN", "http", "archive")

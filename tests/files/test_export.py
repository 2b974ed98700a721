import csv
import hashlib
import json
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fcc_models.fields import storable
from fcc_models.refusal import Refusal
from fcc_workers.cli import local_files
from tests.support import weeks
from tests.support.weeks import (
    archive,
    at,
    create,
    evenings,
    export,
    owes,
    result,
    sample,
    store,
    update,
    verdict,
)

pytestmark = pytest.mark.usefixtures("database")
CSVS = "speed.csv", "latency.csv"


def contents(folder):
    return [(folder / name).read_bytes() for name in CSVS]


def test_the_files_have_pmms_layout(tmp_path):
    create()
    store(
        [
            result("upload", at(0, 3, milliseconds=1123)),
            result("download", at(), status="crosstalk", detail="busy, 80 kbit/s"),
            result("latency", at(0, 0), latency_ms=22.5),
            result("latency", at(0, 1), latency_ms=None, packets_received=0),
            result("latency", at(0, 2), status="failed", target=None),
            result("latency", at(0, -1)),  # Before the window.
        ]
    )
    manifest = export(tmp_path)
    assert [each.decode().split("\r\n") for each in contents(tmp_path)] == [
        [
            weeks.SPEED_HEADER,
            '01,S01,1,speed.example.net,2025-01-13 18:00:00:000-06:00,,,2,"busy, 80 kbit/s"',
            "01,S01,2,speed.example.net,2025-01-13 18:03:01:123-06:00,"
            "2025-01-13 18:03:11:123-06:00,31250000,1,",
            "",
        ],
        [
            weeks.LATENCY_HEADER,
            "01,S01,speed.example.net,2025-01-13 18:00:00:000-06:00,23,1,1,1,",
            "01,S01,speed.example.net,2025-01-13 18:01:00:000-06:00,,1,0,1,",
            "01,S01,,2025-01-13 18:02:00:000-06:00,,,,3,",
            "",
        ],
    ]
    assert json.loads((tmp_path / "manifest.json").read_text()) | {"filing_id": 1} == manifest
    assert (manifest["quarter"], manifest["revisions"]) == ("2025Q1", {"week": [1]})
    hashes = [hashlib.sha256(each).hexdigest() for each in contents(tmp_path)]
    assert [manifest["files"][name]["sha256"] for name in CSVS] == hashes


def test_a_devices_text_cannot_become_a_formula(tmp_path):
    create()
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r\n=1", " \u200b=1"]
    store([result("latency", at(0, n), target=text, detail=text) for n, text in enumerate(texts)])
    export(tmp_path)
    rows = list(csv.DictReader((tmp_path / "latency.csv").read_text().splitlines()))
    for column in ("IP Target", "Comment"):
        assert [row[column] for row in rows] == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", *["'=1"] * 3]


def test_an_evening_without_results_is_refused_and_lost_slots_are_not(tmp_path):
    create(locations=sample("01", "02"))
    owes(2)
    kinds = "download", "upload", "latency"
    store(evenings() + [result(kind, at(day), "02") for day in range(6) for kind in kinds])
    with pytest.raises(Refusal, match=r"location 02 lacks the whole evening of 2025-01-19 .--incomplete"):
        export(tmp_path, incomplete=False)
    assert not list(tmp_path.iterdir())
    store([result(kind, at(6), "02", status="failed") for kind in kinds])
    assert export(tmp_path, incomplete=False)["verdict"]["complete"] is False


@pytest.mark.parametrize("mark", ["simulated", "practice"])
def test_unreal_results_are_refused_and_stay_marked_through_an_archive(tmp_path, mark):
    create(practice=mark == "practice")
    store([result("download", at())], simulated=mark == "simulated")
    with pytest.raises(Refusal, match=f"these are {mark} results .--not-for-filing"):
        export(tmp_path)
    export(tmp_path, not_for_filing=True)
    archive(tmp_path)
    assert verdict("past").answer()[mark] is True
    export(tmp_path / "again", "past", not_for_filing=True)
    assert contents(tmp_path / "again") == contents(tmp_path)


def test_nothing_is_overwritten_even_by_a_file_that_appears_meanwhile(tmp_path, monkeypatch):
    create()
    store([result("download", at())])
    theirs = tmp_path / "manifest.json"
    monkeypatch.setattr(local_files.shutil, "copyfileobj", lambda *_: theirs.write_text("theirs"))
    with pytest.raises(FileExistsError):
        export(tmp_path)
    with pytest.raises(Refusal, match=r"manifest\.json exists already"):
        export(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"manifest.json": "theirs"}


def test_a_pool_with_a_change_of_subscriber_comes_back_the_same(tmp_path):
    create("a", locations=sample("02"))
    create("b", locations=sample("01", "03"))
    store([result("download", at(), "02")], "a")
    store([result("download", at(), location) for location in ("01", "03")], "b")
    update(at(0, 400), "b", locations=sample("01", "03", subscriber_id="moved in"))
    store([result("download", at(1), "01")], "b")
    export(tmp_path, "b", "a")
    rows = [line.split(",")[:2] for line in (tmp_path / "speed.csv").read_text().splitlines()[1:]]
    assert rows == [["01", "S01"], ["01", "moved in"], ["02", "S02"], ["03", "S03"]]
    archive(tmp_path)
    export(tmp_path / "again", "past")
    assert contents(tmp_path / "again") == contents(tmp_path)
    assert verdict("past").answer()["download"] == verdict("a", "b").answer()["download"]


IDS = "007", 'a "b"; c, d', "Ñandú"
texts = st.none() | st.text(max_size=12).map(storable)


@st.composite
def results(draw):
    kind = draw(st.sampled_from(["download", "upload", "latency"]))
    started = at(draw(st.integers(0, 6)), milliseconds=draw(st.integers(0, 6 * 3600_000 - 1)))
    status = draw(st.sampled_from(["ok", "ok", "crosstalk", "failed"]))
    measured = {"bytes": draw(st.integers(0, 40 * weeks.MBIT))}
    if kind == "latency":
        received = draw(st.integers(0, 3))
        latency = draw(st.floats(99, 102)) if received else None
        measured = {"packets_sent": 3, "packets_received": received, "latency_ms": latency}
    location = draw(st.sampled_from(IDS))
    return result(kind, started, location, status=status, target=draw(texts), detail=draw(texts), **measured)


names = (f"c{n}" for n in count())


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(results(), min_size=1, max_size=30, unique_by=lambda each: each["started_at"]))
def test_export_then_archive_gives_the_same_verdict_and_files(tmp_path, found):
    live, past = next(names), next(names)
    create(live, locations=sample(*{each["location_id"] for each in found}))
    store(found, live)
    first = export(tmp_path / live, live)
    archive(tmp_path / live, past, "schedule.week_of = 2025-01-13")
    second = export(tmp_path / past, past)
    assert contents(tmp_path / past) == contents(tmp_path / live)
    renamed = json.dumps(second["verdict"]).replace(f'"{past}"', f'"{live}"')
    unfiled = {"causes": None, "lost_slots": None}  # No file says that the campaign was never activated.
    assert json.loads(renamed) | unfiled == first["verdict"] | unfiled | {"archived": True}

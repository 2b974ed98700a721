"""The commands, and the report, as a user meets them."""

import json
import re
import shutil
from pathlib import Path

import pytest

from fcc_workers import db
from fcc_workers.cli.local_files import read_definition
from fcc_workers.reporting import report
from fcc_workers.reporting.grid import grid
from tests.support.campaigns import sql
from tests.support.weeks import at, create, evenings, result, sample, store, verdict

pytestmark = pytest.mark.usefixtures("database")
EXAMPLE = Path(__file__).parents[2] / "examples" / "quarter.toml"


@pytest.fixture
def fcc(fcc_in_process):
    return fcc_in_process


def test_from_results_to_a_filing_and_back(fcc, tmp_path, database):
    name = read_definition(EXAMPLE).definition.name
    ids = [location.location_id for location in read_definition(EXAMPLE).definition.locations]
    create(locations=sample(ids[0]))
    store(evenings(location=ids[0]))
    assert "Sample size: 1\n" in fcc("obligation", "week", "--sample-size", 1).stdout

    exported = fcc("export", "week", "--out", tmp_path)
    assert "PASS: compliance 105.26%, level full, no support withheld" in exported.stdout
    assert "and then certify them there, by 2025-04-15.\nThen put that on record" in exported.stdout

    files = "--speed", tmp_path / "speed.csv", "--latency", tmp_path / "latency.csv"
    assert "They are of the week of 2025-01-13" in fcc("archive", EXAMPLE, *files).stderr
    past = shutil.copytree(EXAMPLE.parent, tmp_path / "examples") / EXAMPLE.name
    past.write_text(re.sub(r"(?m)^week_of = .*", "week_of = 2025-01-13", past.read_text()))
    assert f"{name} is ARCHIVED. Results: 2,604." in fcc("archive", past, *files).stdout
    answer = json.loads(fcc("verdict", name, "--json").stdout)
    assert (answer["archived"], answer["download"]["missing"]) == (True, 42 * (len(ids) - 1))
    assert "ARCHIVED" in fcc("activate", name).stderr
    assert "Street" not in str(sql(database, "SELECT definition FROM revisions"))

    told = fcc("verdict", name).stdout
    assert "INCOMPLETE" in told
    assert not re.search(r"pass|full", told, re.I)


def test_the_grid_tells_passed_failed_and_missing_hours_apart():
    create()
    hours = [[each for each in evenings([0]) if each["started_at"].hour == hour] for hour in range(18, 24)]
    store(hours[0] + [each | {"bytes": 1} for each in hours[1]] + hours[2][:-1])
    store([each | {"status": "crosstalk"} for each in hours[4]])
    ((_, squares),) = grid(verdict(now=at(0, 300))).rows
    assert [square[:2] for square in squares[:6]] == [
        ("passed", ""),
        ("failed", "DU"),
        ("patchy", "/"),
        ("missing", "X"),
        ("deferred", "c"),
        ("to-come", ""),
    ]


def test_the_report_stands_alone_and_keeps_text_as_text():
    hostile = "<script>alert(1)</script>"
    create(locations=sample(hostile))
    store(
        [result(kind, at(), hostile, bytes=1) for kind in ("download", "upload", "latency")], simulated=True
    )
    with db.snapshot() as tx:
        page = report.explain(tx, verdict(), html=True).html
    assert page.index("SIMULATED") < page.index("FAIL: compliance") < page.index("<svg")
    assert page.count("<svg") == 3
    assert "Threshold, 2.4 Mbit/s" in page
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<link|src=|href=\"[^#]|url\([^#]", page)

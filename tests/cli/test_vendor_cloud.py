"""The recipe of docs/howto/import-results.md for a vendor's cloud, by its own file and commands."""

import json
import re
import shlex
from pathlib import Path

from tests.support.weeks import at, evenings, store, write_pmm

ROOT = Path(__file__).parents[2]
RECIPE = (ROOT / "docs/howto/import-results.md").read_text().partition("## A vendor's cloud")[2]
SAMPLE = "HUBB Location ID,Subscriber ID,Serial Number,ACS\n01,S01,SN01,north\n02,S02,SN02,cloud\n"


def in_2025(text):
    return text.replace("2027-01-11", "2025-01-13").replace("2027q1", "2025q1").replace("2027Q1", "2025Q1")


def write_the_clouds_files(folder):
    speed, latency = [], []
    for each in evenings(location="02"):
        began = each["started_at"].isoformat()
        if each["kind"] == "latency":
            latency.append(f"02,S02,speed.example.net,{began},20,1,1,1,")
        else:
            type = 1 if each["kind"] == "download" else 2
            speed.append(
                f"02,S02,{type},speed.example.net,{began},{each['ended_at'].isoformat()},{each['bytes']},1,"
            )
    write_pmm(folder, speed, latency)
    for name in ("speed.csv", "latency.csv"):
        (folder / name).rename(folder / f"cloud-{name}")


def test_a_clouds_files_and_our_own_results_are_one_filing(
    world, name_acss, fcc_in_process, tmp_path, monkeypatch
):
    def fcc(line):
        done = fcc_in_process(*shlex.split(line)[1:], "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    monkeypatch.chdir(tmp_path)
    name_acss(north={"kind": "genieacs", "url": "http://127.0.0.1:9/"})
    cloud, commands = re.findall(r"```\w+\n(.*?)```", RECIPE, re.S)
    Path("cloud.toml").write_text(in_2025(cloud))
    Path("ours.toml").write_text(
        'sample_where = { ACS = "north" }\n' + in_2025((ROOT / "examples/quarter.toml").read_text())
    )
    Path("sample.csv").write_text(SAMPLE)
    write_the_clouds_files(tmp_path)
    world.now, world.spoilt = at(-7), True  # Our results are stored without activations.
    fcc("fcc create ours.toml")
    fcc("fcc obligation --study-area 411001 --sample-size 2")
    store(evenings(), "ks-25-3-2025q1")
    world.now = at(8)

    _, verdict, exported = map(fcc, in_2025(commands).splitlines())
    assert (verdict["outcome"], len(verdict["locations"])) == ("pass", 2)
    assert {row[:2] for row in Path("filing/speed.csv").read_text().splitlines()[1:]} == {"01", "02"}
    filings = fcc("fcc filings --study-area 411001 --quarter 2025Q1")
    assert {file["filing_id"] for file in filings} == {exported["filing_id"]}
    measured_by = [fcc(f"fcc results --location {id} --limit 1")[0]["acs"] for id in ("01", "02")]
    assert measured_by == ["north", None]

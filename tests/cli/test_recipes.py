"""The recipes of docs/quarter.md and docs/howto/, by their own commands, on a clock that the test moves."""

import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fcc_models.refusal import Refusal
from fcc_workers.cli.main import app
from tests.support.weeks import at, evenings, store

NAME = "ks-25-3-2025q1"
EXAMPLE = (Path(__file__).parents[2] / "examples/quarter.toml").read_text()
HEADER = "HUBB Location ID,Subscriber ID,Serial Number,Replaces\n"


def fcc(line):
    done = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def edit(old, new, file="quarter.toml"):
    assert old in Path(file).read_text()
    Path(file).write_text(Path(file).read_text().replace(old, new))


@pytest.fixture(autouse=True)
def _defined(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world.now, world.spoilt = at(-7), True  # The results are stored without activations.
    Path("quarter.toml").write_text(EXAMPLE.replace("2027-01-11", "2025-01-13").replace("2027q1", "2025q1"))
    Path("sample.csv").write_text(HEADER + "01,S01,SN01,\n")
    fcc("create quarter.toml")
    fcc("obligation --study-area 411001 --sample-size 1")


def test_a_cancelled_subscriber_and_the_filing(world):
    store(evenings(range(3)), NAME)
    world.now = at(3, hours=-6)
    edit("01,S01,SN01,", "02,S02,SN02,01", "sample.csv")
    assert "Location 02 is added, in place of 01." in fcc("update quarter.toml --dry-run")
    fcc("update quarter.toml --reason 'Subscriber cancelled'")
    store(evenings(range(3, 7), "02"), NAME)
    world.now = at(8)
    assert "PASS" in fcc("verdict --study-area 411001")
    assert "S02" in fcc(f"results {NAME} --location 02 --evening 2025-01-16 --kind download")
    with pytest.raises(NotADirectoryError):
        fcc("export --study-area 411001 --out sample.csv/2025q1")
    assert "Nothing is exported" in fcc("filings --study-area 411001 --quarter 2025Q1")
    fcc("export --study-area 411001 --out 2025q1")
    fcc("certified --study-area 411001 --quarter 2025Q1")
    assert "speed.csv" in fcc("filings --study-area 411001 --quarter 2025Q1")
    assert "certified" in fcc("standing")
    assert "INCOMPLETE" in fcc("verdict --study-area 411001 --year 2025")


def test_a_wrong_tier(world):
    store(evenings(), NAME)
    world.now = at(8)
    edit("download_mbps = 25", "download_mbps = 50")
    fcc("update quarter.toml --correct 2025Q1 --reason 'The tier was mistyped'")
    assert "FAIL" in fcc(f"verdict {NAME}")


def test_a_mistaken_campaign():
    fcc(f"activate {NAME}")
    fcc(f"stop {NAME}")
    fcc(f"retire {NAME}")
    assert NAME not in fcc("list") + fcc("standing")


def test_a_retest_and_the_next_quarter(world):
    store(evenings(range(3)), NAME)
    world.now = at(8)
    edit("week_of = 2025-01-13", "week_of = 2025-01-27")
    fcc("update quarter.toml")
    fcc(f"activate {NAME}")
    store(evenings(range(14, 21)), NAME)
    world.now = at(22)
    assert "INCOMPLETE" in fcc(f"verdict {NAME}")
    assert "PASS" in fcc(f"verdict {NAME} --week 2025-01-27")
    fcc(f"export {NAME} --week 2025-01-27 --out retest")
    hint = "one of its weeks is complete: see `fcc verdict --study-area 411001 --week 2025-01-27`."
    standing = fcc("standing")
    assert hint in standing and "exported, not certified, due 2025-04-15" in standing
    year = fcc(f"verdict {NAME} --year 2025")
    assert hint in " ".join(year.split()) and "Lost tests: 1,488." in year

    fcc(f"certified {NAME} --quarter 2025Q1 --confirmation PMM-17")
    assert "PASS 105.26%, certified, only the week of 2025-01-27 (results left out: 1,116)" in fcc("standing")
    assert "Confirmation: PMM-17" in fcc(f"filings {NAME} --quarter 2025Q1")
    fcc("export --filing 1 --out audit")
    assert [each.read_bytes() for each in sorted(Path("audit").iterdir())] == [
        each.read_bytes() for each in sorted(Path("retest").iterdir())
    ]
    assert "no longer certified" in fcc(f"uncertify {NAME} --quarter 2025Q1 --reason 'A mistake'")
    assert "on record as attested" in fcc(f"attested {NAME} --quarter 2025Q1 --reason 'No subscribers'")

    Path("next.toml").write_text(fcc(f"definition {NAME}"))
    edit(NAME, "ks-25-3-2025q2", "next.toml")
    edit("2025-01-27", "2025-04-07", "next.toml")
    fcc("create next.toml")
    assert "2025-04-07" in fcc("activate ks-25-3-2025q2")


def test_windows_and_practice_take_a_stored_campaigns_name():
    shown = fcc(f"windows {NAME} --after 2025-01-01T00:00:00Z --count 6").splitlines()
    assert shown[0] == f"{NAME} has 1 location."
    assert shown[-2].startswith("Sat 2025-01-18 18:00:00 CST")
    assert shown[-1] == "There are more: raise --count."
    assert "more" not in fcc("windows quarter.toml --after 2025-01-01T00:00:00Z --count 7")
    assert f"`fcc verdict {NAME}-practice-" in fcc(f"practice {NAME}")
    assert "411001" in fcc("list")


def test_one_locations_results_fit_a_terminal(world):
    store(evenings(range(1)), NAME)
    shown = fcc(f"results {NAME} --kind download").splitlines()
    assert shown[0] == f"Campaign: {NAME}. Location: 01. Subscriber: S01"
    assert max(map(len, shown)) <= 80
    assert "`fcc verdict` says why" in fcc(f"results {NAME} --evening 2025-01-14")
    with pytest.raises(Refusal, match=r"--evening: '1/14/2025' is not ISO 8601, such as 2027-01-11$"):
        fcc("results --evening 1/14/2025")


def test_a_report_that_cannot_be_written_leaves_no_other_answer():
    done = CliRunner().invoke(app, ["verdict", NAME, "--json", "--html", "nowhere/report.html"])
    assert (type(done.exception), done.output) == (FileNotFoundError, "")


def test_a_refusal_names_no_flag_for_an_argument():
    with pytest.raises(Refusal, match=r"^definitions: duplicate name"):
        fcc("update quarter.toml quarter.toml")

import re
from pathlib import Path

from fcc_workers.unknown_settings import KNOWN

ROOT = Path(__file__).parents[1]


def test_a_command_and_a_worker_name_an_unknown_variable_but_not_its_value(fcc, spawn, monkeypatch):
    monkeypatch.setenv("FCC_ALRET_URL", "secret")
    monkeypatch.setenv("FCC_ZZZ", "secret")
    monkeypatch.setenv("FCC_BOX_TOKEN", "secret")
    expected = [
        "fcc: warning: FCC_ALRET_URL is not a setting, and is ignored. Did you mean FCC_ALERT_URL?",
        "fcc: warning: FCC_ZZZ is not a setting, and is ignored.",
    ]
    listed = fcc("list")
    assert (listed.returncode, listed.stderr.splitlines()) == (0, expected)
    [worker] = spawn("control")
    assert [line for line in worker.output().splitlines() if line.startswith("fcc: ")] == expected


def test_every_variable_of_our_own_examples_and_manual_is_known():
    places = ["docker-compose.yml", "README.md", "docs/*/*.md", "examples/*.*", "deploy/*.*"]
    text = "".join(path.read_text() for place in places for path in ROOT.glob(place))
    assert set(re.findall(r"\bFCC_([A-Z_]+)", text)) - KNOWN == set()

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from fcc_workers.health.metrics import exposition

HERE, ROOT = Path(__file__).parent, Path(__file__).parents[2]
RULES = yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"][0]["rules"]


def test_each_alert_fires_when_it_should_and_only_then(needs):
    promtool = needs(shutil.which("promtool"), "promtool, which comes with Prometheus")
    done = subprocess.run(
        [promtool, "test", "rules", HERE / "alerts.test.yml"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_an_alert_is_tested_and_has_its_lines_in_the_runbook(rule):
    assert f"alertname: {rule['alert']}\n" in (HERE / "alerts.test.yml").read_text()
    assert f" {rule['alert']} | " in (ROOT / "docs/howto/mend-a-problem.md").read_text()


def test_the_rules_read_only_series_that_we_export(world):
    exported = world.do(exposition).decode()
    for series in re.findall(r"fcc_\w+(?:\{.*?\})?", " ".join(rule["expr"] for rule in RULES)):
        assert re.search(rf"^{re.escape(series)}[ {{]", exported, re.MULTILINE), series

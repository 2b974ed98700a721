import re

import pytest

from fcc_workers.local.ports import free_port


@pytest.mark.slow
def test_the_demo_completes_whatever_the_settings_say_and_leaves_only_its_report(
    fcc, configure, monkeypatch, tmp_path
):
    configure(database_url=f"postgresql://127.0.0.1:{free_port()}/real", acs="webhook", batch_size="many")
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    demo = fcc("demo")

    assert demo.returncode == 0, demo.stderr
    assert re.search(r"(?s)simulated.*campaign: PAUSED.*campaign: COMPLETED.*Simulated results", demo.stdout)
    assert len(re.findall(r"(?m)^10000\d\d +.*\d+ +\d+ +\d+ *$", demo.stdout)) == 10
    assert "\x1b" not in demo.stdout
    assert "Traceback" not in demo.stderr
    [report] = tmp_path.iterdir()
    assert re.search(r"\d\d:\d\d:\d\d-\d\d:\d\d:\d\d .*STOPPED", demo.stdout)  # The span is not cut short.
    assert str(report) in demo.stdout and "SIMULATED results" in report.read_text()

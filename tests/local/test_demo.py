import re
import shutil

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


@pytest.mark.slow
def test_the_real_demo_measures_every_slot_with_boxes_and_the_test_server(fcc, monkeypatch, tmp_path, needs):
    needs(shutil.which("ping"), "ping")
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    demo = fcc("demo", "--real")

    assert demo.returncode == 0, demo.stderr
    assert len(re.findall(r"(?m)^100000\d +[\d.]+ +[\d.]+ +[\d.]+ +5 +0 +0 *$", demo.stdout)) == 2
    beside = re.findall(r"(?m)^100000\d +\w+load +([\d,.]+) Mbit/s +([\d,.]+) Mbit/s", demo.stdout)
    assert len(beside) == 4
    for box, server in ([float(figure.replace(",", "")) for figure in pair] for pair in beside):
        assert box == pytest.approx(server, rel=0.25)

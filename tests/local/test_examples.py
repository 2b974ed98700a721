import json
import subprocess
import sys
from pathlib import Path

import pytest

from fcc_workers.local.ports import free_port
from tests.support.wait import wait_for

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def more_settings(port):
    return {
        "acs_url": f"http://127.0.0.1:{port}/",
        "acs_token": "letmein",
        "http_port": free_port(),
        "api_token": "secret",
    }


@pytest.mark.slow
def test_the_example_client_runs_the_example_campaign_on_the_example_acs(
    celery_setup, beat, spawn, launch, port, fcc
):
    acs = launch(sys.executable, EXAMPLES / "webhook_acs.py", str(port), ready_line="listening")
    spawn("serve")

    client = subprocess.run([sys.executable, EXAMPLES / "client.py"], capture_output=True, text=True)
    assert client.returncode == 0, client.stderr
    assert "verdict: " in client.stdout

    def activations():
        return json.loads(fcc("show", "example", "--json").stdout)["activations"]

    wait_for(lambda: activations()[-1]["state"] == "STOPPED")
    assert sum(activation["results"] for activation in activations()) >= 3
    assert "ACTIVATE example" in acs.output()
    assert fcc("dead-letters", "--json").stdout == "[]\n"

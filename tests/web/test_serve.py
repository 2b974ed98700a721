import sys
from pathlib import Path

import httpx
import pytest

from fcc_workers.local.ports import free_port
from tests.support.web import TOKEN


@pytest.mark.slow
def test_a_campaign_is_stopped_and_the_pages_answer_with_redis_down(world, configure, launch):
    world.running()
    port = free_port()
    configure(api_token=TOKEN, http_port=port, broker_url=f"redis://127.0.0.1:{free_port()}")
    launch(Path(sys.executable).with_name("fcc"), "serve", ready_line="Uvicorn running on")

    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60) as client:
        assert client.post("/FCC/stop", json={"campaign": "kansas"}).json()["commandPublished"] is True
        assert "kansas" in client.get("/").text
        assert 'fcc_campaigns{state="NOT_ACTIVE"} 1' in client.get("/metrics").text
        assert "Redis (FCC_BROKER_URL) is unreachable." in client.get("/healthz").json()["reasons"]


@pytest.mark.slow
def test_it_does_not_start_without_a_token(database, configure, fcc):
    configure(http_port=free_port(), broker_url=f"redis://127.0.0.1:{free_port()}")
    ended = fcc("serve", timeout=60)
    assert ended.returncode and "FCC_API_TOKEN" in ended.stderr

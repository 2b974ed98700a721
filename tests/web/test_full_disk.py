import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from threading import Event

import httpx
import psutil
import pytest

from fcc_workers.local.ports import free_port
from tests.support import weeks
from tests.support.web import TOKEN
from tests.support.world import result

EXPORTS = 30
MEASURED = weeks.at(14)  # In the past, as the server has the real clock.


@pytest.mark.slow
def test_every_answered_report_is_stored_while_exports_fail_on_a_full_disk(world, configure, launch):
    weeks.create()
    weeks.store(weeks.evenings())
    world.spoilt = True  # That week has no activation.
    world.running()
    activation, port, exported = world.activation()["id"], free_port(), Event()
    configure(api_token=TOKEN, http_port=port, broker_url=f"redis://127.0.0.1:{free_port()}")
    serve = launch(Path(sys.executable).with_name("fcc"), "serve", ready_line="Uvicorn running on")
    psutil.Process(serve.pid).rlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    headers = {"Authorization": f"Bearer {TOKEN}"}
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}/FCC/", headers=headers, timeout=120, verify=False)

    def export(_):
        return http.post("export", json={"campaigns": ["week"], "incomplete": True}).json()["code"]

    def report(client):
        sent = 0
        while not (sent and exported.is_set()):
            started = MEASURED + timedelta(milliseconds=4 * sent + client)
            answer = http.post("report", json={"reports": [result(activation, started.isoformat())]})
            assert answer.json()["accepted"] == 1
            sent += 1
        return sent

    with http, ThreadPoolExecutor(4) as reporters, ThreadPoolExecutor(2) as exporters:
        answered = reporters.map(report, range(4))
        try:
            assert set(exporters.map(export, range(EXPORTS))) == {"temporary_file"}
        finally:
            exported.set()
    assert world.sql(f"SELECT count(*) FROM results WHERE activation_id = '{activation}'") == [
        (sum(answered),)
    ]

"""Every test runs on the stand-in, and on a real GenieACS too when GENIEACS_NBI_URL names one."""

import os
import time
from contextlib import nullcontext
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from fcc_workers.acs.genieacs import install
from fcc_workers.acs.genieacs.nbi import Nbi
from tests.genieacs import network as simulated
from tests.genieacs import standin
from tests.genieacs.router import Router
from tests.harness.wait import wait_for

REAL_NBI = os.environ.get("GENIEACS_NBI_URL")
REAL_CWMP = os.environ.get("GENIEACS_CWMP_URL") or f"http://{urlsplit(REAL_NBI or '').hostname}:7547"


@pytest.fixture(scope="session", params=["stand-in", "real"] if REAL_NBI else ["stand-in"])
def genieacs(request):
    real = request.param == "real"
    with nullcontext((REAL_NBI, REAL_CWMP)) if real else standin.stand_in() as (url, cwmp_url):
        nbi = Nbi(url, timeout=20)

        def settle():
            """Nothing tells when the configuration cache has been renewed."""
            time.sleep(install.CACHE_SECONDS if real else standin.CACHE_SECONDS + 0.05)

        if install.install(nbi):
            settle()
        yield SimpleNamespace(url=url, cwmp_url=cwmp_url, nbi=nbi, settle=settle)


@pytest.fixture
def nbi(genieacs):
    return genieacs.nbi


@pytest.fixture(scope="session")
def network():
    with simulated.network() as server:
        yield server


@pytest.fixture
def connect(genieacs, network):
    """Makes a router that the ACS knows, and has the ACS forget it after the test."""
    routers = []

    def connect(data_model="TR-181", **options):
        routers.append(router := Router(genieacs.cwmp_url, network, data_model, **options))
        router.inform("0 BOOTSTRAP").join()
        wait_for(
            lambda: genieacs.nbi.client.get("devices", params={"query": f'{{"_id":"{router.id}"}}'}).json()
        )
        return router

    yield connect
    for router in routers:
        router.offline = True
        for run in router.runs:
            run.aborted.set()
        wait_for(
            lambda r=router: (
                genieacs.nbi.send("DELETE", "devices", r.id, expect=(200, 404, 503)).status_code != 503
            )
        )


@pytest.fixture(params=["TR-098", "TR-181"])
def router(request, connect):
    return connect(request.param)

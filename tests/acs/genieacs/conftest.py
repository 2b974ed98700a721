"""Every test runs on the stand-in, and on a real GenieACS too when GENIEACS_NBI_URL names one.

Name only a GenieACS kept for this: the tests install and remove our scripts, and add and delete devices.
Run them with -n0 then, as they would remove the scripts under each other.
"""

import os
import time
from contextlib import nullcontext
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from fcc_workers.acs.genieacs import install
from fcc_workers.acs.genieacs.gateway import GenieAcs
from fcc_workers.acs.genieacs.nbi import Nbi
from tests.support.genieacs import network as simulated
from tests.support.genieacs import proxy as troubled
from tests.support.genieacs import standin
from tests.support.genieacs.router import Router, forget

REAL_NBI = os.environ.get("GENIEACS_NBI_URL")
REAL_CWMP = os.environ.get("GENIEACS_CWMP_URL") or f"http://{urlsplit(REAL_NBI or '').hostname}:7547"


@pytest.fixture(scope="session", params=["stand-in", "real"] if REAL_NBI else ["stand-in"])
def _genieacs(request):
    real = request.param == "real"
    with nullcontext((REAL_NBI, REAL_CWMP, [])) if real else standin.stand_in() as (url, cwmp_url, fatal):
        nbi = Nbi.at(url, timeout=20)

        def settle():
            """Wait until edited scripts are in force. GenieACS gives no sign of that."""
            time.sleep(install.CACHE_SECONDS if real else standin.CACHE_SECONDS + 0.05)

        yield SimpleNamespace(url=url, cwmp_url=cwmp_url, nbi=nbi, settle=settle, fatal=fatal, real=real)


@pytest.fixture
def genieacs(_genieacs):
    if install.install(_genieacs.nbi):
        _genieacs.settle()
    _genieacs.fatal.clear()
    yield _genieacs
    assert not _genieacs.fatal


@pytest.fixture
def nbi(genieacs):
    return genieacs.nbi


@pytest.fixture
def gateway(nbi):
    return GenieAcs(nbi, call_seconds=60)


@pytest.fixture
def proxy(genieacs):
    with troubled.proxy(genieacs.url) as server:
        yield server


@pytest.fixture(scope="session")
def network():
    with simulated.network() as server:
        yield server


@pytest.fixture
def connect(genieacs, network):
    """`connect(profile, ...)` makes a router that the ACS knows until the test ends."""
    routers = []

    def connect(profile="TR-181", **options):
        routers.append(router := Router(genieacs.cwmp_url, network, profile, **options))
        router.join(genieacs.nbi)
        return router

    yield connect
    forget(genieacs.nbi, routers, pause=1 if genieacs.real and routers else 0)


@pytest.fixture(params=["TR-098", "TR-181"])
def either(request, connect):
    """A router of each data model in turn."""
    return connect(request.param)


@pytest.fixture
def router(connect):
    return connect()

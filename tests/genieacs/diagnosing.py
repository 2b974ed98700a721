"""Short ways to ask the gateway for a diagnostic."""

from datetime import UTC, datetime

from fcc_workers.acs.prober.gateway import Diagnostic
from tests.harness.wait import wait_for

WITHIN = 60


def diagnostic(router, kind="latency", number=10, seconds=0.2, mbps=2, target=None, device=None):
    url = router.network.url
    targets = {"download": f"{url}/download/{{bytes}}", "upload": f"{url}/upload", "latency": "127.0.0.1"}
    return Diagnostic(
        device or router.id, number, kind, target or targets[kind], seconds, mbps, datetime.now(UTC)
    )


def collected(gateway, asked):
    return wait_for(lambda: gateway.collect([asked])[0])


def measure(gateway, asked):
    return gateway.start(asked, WITHIN) or collected(gateway, asked)


def started(gateway, router, asked):
    """Returns the router's own record of the test, once it has begun."""
    before = len(router.runs)
    assert gateway.start(asked, WITHIN) is None
    return wait_for(lambda: router.runs[before:])[0]


def session(router):
    """The router calls in by itself. Whatever was queued for it has run when this returns."""
    router.offline = router.slow_to_call = False
    router.inform("2 PERIODIC").join()

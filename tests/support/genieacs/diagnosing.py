"""Short ways to ask the gateway for a diagnostic."""

from datetime import UTC, datetime, timedelta

from fcc_workers.acs.genieacs.install import CHANNEL
from fcc_workers.acs.genieacs.nbi import Record
from fcc_workers.prober import measurements
from fcc_workers.prober.gateway import Diagnostic, Failure
from tests.support.wait import wait_for

WITHIN = 60


def diagnostic(router, kind="latency", number=10, seconds=0.2, mbps=2, target=None, device=None):
    url = router.network.url
    targets = {"download": f"{url}/download/{{bytes}}", "upload": f"{url}/upload", "latency": "127.0.0.1"}
    return Diagnostic(
        device or router.id, number, kind, target or targets[kind], seconds, mbps, datetime.now(UTC)
    )


def collected(gateway, asked):
    """Wait for the outcome of a diagnostic that was started.

    On a busy machine a real GenieACS may cut our preset off. The device is then asked, as the prober would.
    """

    def outcome():
        if found := gateway.collect([asked])[0]:
            return found
        if any("timed out" in fault.message for fault in preset_faults(gateway.nbi, asked.device)):
            gateway.refresh(asked)
        return None

    return wait_for(outcome, interval=0.1)


def preset_faults(nbi, device_id):
    return nbi.find("faults", Record, {"_id": f"{device_id}:{CHANNEL}"})


def measure(gateway, asked):
    """Start a diagnostic, and return its outcome or why it did not start."""
    return gateway.start(asked, WITHIN) or collected(gateway, asked)


def judged(outcome, asked):
    """Return the Mbit/s that the prober would store for a speed test's outcome, or else its failure."""
    later = asked.requested_at + timedelta(minutes=5)
    checked = outcome if isinstance(outcome, Failure) else measurements.speed(outcome, asked, later, later)
    return checked if isinstance(checked, Failure) else measurements.mbps(checked)


def started(gateway, router, asked):
    """Start a diagnostic, and return the router's own record of it once it has begun."""
    before = len(router.runs)
    assert gateway.start(asked, WITHIN) is None
    return wait_for(lambda: router.runs[before:])[0]


def session(router):
    """Bring the router online and have it call the ACS. Whatever was queued for it has run on return."""
    router.offline = router.slow_to_call = False
    router.inform("2 PERIODIC").join()

"""The speed for which a test is sized, so that a test by size lasts as long as the rules ask. No I/O."""

from fcc_workers.prober.gateway import START_BROKE_OFF, Cause, Failure
from fcc_workers.prober.measurements import answered_early
from fcc_workers.prober.state import DeviceJob, Probe, ProbedDevice

SHARE_AFTER_TIMEOUT = 1 / 4
# A device that hangs times out at any size. Without a floor, its tests would shrink to a single packet.
LEAST_SHARE_OF_TIER = 1 / 100
# An upload that ended at once may have met a line far faster than expected, and not a faulty server. Only a
# larger file can tell the two apart, so the size grows by this factor, up to what suits this speed.
GROWTH, GROWTH_LIMIT_MBPS = 10, 1000


def expected_mbps(device: ProbedDevice, probe: Probe) -> float:
    """What the line's last test in this direction suggests, else its advertised speed, else the tier."""
    remembered = device.download_mbps if probe.kind == "download" else device.upload_mbps
    if remembered is None:
        return sold_mbps(probe)
    return max(remembered, probe.plan.mbps * LEAST_SHARE_OF_TIER)


def remember(device: ProbedDevice, probe: Probe, mbps: float | None) -> None:
    """Size the device's next test in the probe's direction for `mbps`, or for the sold speed if None."""
    if probe.kind == "download":
        device.download_mbps = mbps
    else:
        device.upload_mbps = mbps


def remember_failure(device: ProbedDevice, probe: Probe, job: DeviceJob, failure: Failure) -> None:
    """Correct the expected speed if the size may be why this test failed."""
    sized_for = job.diagnostic.mbps
    had_its_time = probe.stopped_at is None and job.deadline < probe.plan.ends_at
    if failure.cause is Cause.TIMED_OUT and had_its_time and failure != START_BROKE_OFF:
        remember(device, probe, min(sized_for * SHARE_AFTER_TIMEOUT, sold_mbps(probe)))
    elif failure == answered_early(job.diagnostic):
        remember(device, probe, max(sized_for, min(sized_for * GROWTH, GROWTH_LIMIT_MBPS)))
    elif failure.cause is Cause.NONSENSE and sized_for < sold_mbps(probe):
        remember(device, probe, None)  # The test may have been too short for the device's clock.


def sold_mbps(probe: Probe) -> float:
    """The line's advertised speed in the probe's direction, or else the tier."""
    return probe.advertised_mbps or probe.plan.mbps

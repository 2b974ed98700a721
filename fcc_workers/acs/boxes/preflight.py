"""Say whether a box can measure its line truly, from what it says of itself. No I/O."""

from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from math import ceil

from fcc_box import safety
from fcc_models.api.boxes import BoxStatus
from fcc_models.api.devices import LocationCheck
from fcc_models.causes import Cause
from fcc_models.definition import Definition, Location
from fcc_workers.prober.gateway import Failure
from fcc_workers.prober.plan import host, speed_test_seconds


def check_location(definition: Definition, location: Location, box: BoxStatus | Failure) -> LocationCheck:
    check = LocationCheck(location_id=location.location_id, device=location.device, data_model="box")
    if isinstance(box, Failure):
        check.known, check.problems = box.cause is not Cause.UNKNOWN_DEVICE, [str(box)]
        check.online, check.cause = False if check.known else None, box.cause
        return check
    check.known = check.online = True
    check.device_id, check.model_name, check.firmware = location.device, box.model, box.version
    check.download = check.upload = "by time"
    check.latency = "yes" if box.has_ping else "no"
    check.counters = "move" if box.counters else "none"
    check.problems = [*_of_machine(definition, box), *_of_campaign(definition)]
    return check


def _of_machine(definition: Definition, box: BoxStatus) -> Iterator[str]:
    tier = max(definition.download_mbps, definition.upload_mbps)
    if box.wifi:
        yield "the box is on Wi-Fi, so it would measure that: connect it by cable"
    elif box.link_mbps and box.link_mbps < tier:
        yield f"the box's port runs at {box.link_mbps:,} Mbit/s, and the tier needs {tier:,g}"
    if not box.has_ping:
        yield f"{Cause.UNSUPPORTED}: the box's machine has no `ping`"
    targets = definition.targets
    for name in dict.fromkeys([host(targets.download_url), host(targets.upload_url), targets.ping_host]):
        with suppress(ValueError):  # Only the home's own DNS knows the address of a name.
            if safety.is_private(ip_address(name)) and not box.allows_private:
                yield f"{Cause.UNSUPPORTED}: {name} is private, and the box was not given --allow-private"


def _of_campaign(definition: Definition) -> Iterator[str]:
    """Name what in the campaign is beyond the safety limits that every box has."""
    cadence, targets = definition.cadence, definition.targets
    for url in dict.fromkeys([targets.download_url, targets.upload_url]):
        try:
            safety.read_order({"kind": "download", "target": url, "seconds": 1})
        except safety.Declined as declined:
            yield f"{Cause.UNSUPPORTED}: {url}: {declined}"
    hour = min(3600, cadence.window_seconds)
    length = min(speed_test_seconds(definition), safety.LONGEST_SECONDS)
    if ceil(hour / cadence.latency_every_seconds) > safety.PINGS_AN_HOUR:
        yield f"{Cause.UNSUPPORTED}: a box sends at most {safety.PINGS_AN_HOUR} pings an hour"
    if 2 * length * ceil(hour / cadence.speed_every_seconds) > safety.TRANSFER_SECONDS_AN_HOUR:
        yield f"{Cause.UNSUPPORTED}: a box transfers for at most {safety.TRANSFER_SECONDS_AN_HOUR} s an hour"

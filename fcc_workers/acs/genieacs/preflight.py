"""Asks each device of a sample what it can do, and names whatever would cost measurements. Runs no test."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from fcc_models.api.devices import DeviceCheck, LocationCheck, Support
from fcc_models.definition import Definition
from fcc_models.refusal import Refusal
from fcc_models.reports import Kind
from fcc_workers.acs.genieacs import counters, install, survey, tasks, upload_check, wan
from fcc_workers.acs.genieacs.datamodels import TARGET, ways_to_count
from fcc_workers.acs.genieacs.devices import find
from fcc_workers.acs.genieacs.inputs import MAX_BYTES_IN_64_BITS, interface_for, numbered_url, required_inputs
from fcc_workers.acs.genieacs.nbi import Nbi, NbiError, refusing_errors
from fcc_workers.acs.genieacs.parameters import Parameter, Router
from fcc_workers.acs.genieacs.quirks import quirks_of
from fcc_workers.acs.genieacs.results import last_ping
from fcc_workers.prober.gateway import Cause, Counters, Failure, Ping
from fcc_workers.prober.plan import LEAST_READING_SECONDS, PING_SECONDS, host

MAX_URL_LENGTH = 256  # In TR-098, and in the earlier versions of TR-181.
STANDARD_TRANSPORTS = "HTTP,FTP"


def check_locations(nbi: Nbi, definition: Definition, sessions: int) -> Iterator[LocationCheck]:
    """Check each location's device, in the sample's order. Refuse if GenieACS itself is not ready."""
    with refusing_errors():
        if install.outdated(nbi):
            raise Refusal("genieacs_not_installed")
        found = find(nbi, (location.device for location in definition.locations))
    routers = {router.id: router for router in found.values() if isinstance(router, Router)}
    pool = ThreadPoolExecutor(sessions)
    try:
        checks = {id_: pool.submit(_check, nbi, definition, router) for id_, router in routers.items()}
        server_problems = cache(lambda: _server_problems(definition.targets.upload_url))
        for location in definition.locations:
            if isinstance(router := found[location.device], Router):
                check = checks[router.id].result().model_copy(deep=True)
                if check.upload in ("by time", "by size"):
                    check.problems += server_problems()
            else:
                check = DeviceCheck(known=router.cause != Cause.UNKNOWN_DEVICE, **_failed(router))
            yield LocationCheck(location_id=location.location_id, device=location.device, **dict(check))
    finally:
        pool.shutdown(cancel_futures=True)


def _server_problems(upload_url: str) -> list[str]:
    if not upload_check.answers_early(upload_url):
        return []
    return [f"the test server {host(upload_url)} answers an upload at once: it must wait for the last byte"]


def _check(nbi: Nbi, definition: Definition, router: Router) -> DeviceCheck:
    nbi = nbi.within(math.inf)  # A copy for this thread.
    try:
        with tasks.own_key(nbi, router, "preflight") as key:
            surveyed = survey.run(nbi, router, key)
            if isinstance(surveyed, Failure):
                return _describe(router, online=surveyed.cause != Cause.OFFLINE, **_failed(surveyed))
            counter, moved = counters.watch(nbi, surveyed, key, LEAST_READING_SECONDS)
    except NbiError as error:
        return _describe(router, **_failed(error.failure))
    check = _describe(
        surveyed,
        online=True,
        **{kind: _support(surveyed, kind) for kind in TARGET},
        problems=[*_problems(surveyed, definition), *_table_problems(surveyed)],
    )
    if "no" in (check.download, check.upload, check.latency):
        check.cause = Cause.UNSUPPORTED
    if isinstance(counter, Counters):
        check.counters, check.wan_counter = "move" if moved else "stuck", counter.path
    elif counter.cause == Cause.UNSUPPORTED:
        check.counters = "none"
        if "wan_counter" in check.quirks:
            check.problems.append(f"its wan_counter is wrong: {counter.detail}")
    else:
        check.cause = check.cause if check.problems else counter.cause
        check.problems.append(str(counter))
    return check


def _failed(failure: Failure) -> dict[str, Any]:
    return {"problems": [str(failure)], "cause": failure.cause}


def _describe(router: Router, **findings: Any) -> DeviceCheck:
    return DeviceCheck(
        known=True,
        device_id=router.id,
        manufacturer=router.manufacturer,
        model=router.product_class,
        model_name=router.model_name,
        hardware=router.hardware,
        firmware=router.firmware,
        data_model=router.data_model.name,
        quirks=quirks_of(router).model_dump(exclude_unset=True),
        **findings,
    )


def _support(router: Router, kind: Kind) -> Support:
    """Say how the device runs this kind of test. It must take the inputs and have results to read."""

    def parameter(name: str) -> Parameter:
        path = f"{router.data_model.objects[kind]}.{name}"
        return Parameter() if path in router.notes.get("broken", ()) else router.parameter(path)

    def has(*names: str) -> bool:
        return all(parameter(name).exists for name in names)

    if not all(parameter(name).writable for name in ("DiagnosticsState", *required_inputs(router, kind))):
        return "no"
    if kind == "latency":
        has_time = has("AverageResponseTime") or has("AverageResponseTimeDetailed")
        return "yes" if has_time and has("SuccessCount", "FailureCount") else "no"
    counts_bytes = any(has(*names) for names in ways_to_count(kind))
    if not has("BOMTime", "EOMTime") or (kind == "download" and not counts_bytes):
        return "no"
    return "by time" if counts_bytes and parameter("TimeBasedTestDuration").writable else "by size"


def _problems(router: Router, definition: Definition) -> Iterator[str]:
    """Name each reason why this device would not give true measurements in this campaign."""
    for kind in TARGET:
        if _support(router, kind) == "no":
            yield f"{Cause.UNSUPPORTED}: no {kind} test"
    if _support(router, "download") == "by size" and "{bytes}" not in definition.targets.download_url:
        yield "it cannot download by time: put {bytes} into download_url to size its test"
    yield from _url_problems(router, "download", definition.targets.download_url)
    yield from _url_problems(router, "upload", definition.targets.upload_url)
    tier = max(definition.download_mbps, definition.upload_mbps)
    needed = tier * definition.rules.speed_percent_of_tier / 100
    if (limit := quirks_of(router).limit_mbps) and limit < needed:
        yield f"the {router.model_name} cannot test above {limit:g} Mbit/s, and a pass needs {needed:g}"


def _table_problems(router: Router) -> Iterator[str]:
    """Name each setting of the table of models that is missing or wrong for this device."""
    quirks = quirks_of(router)
    if (counter := quirks.wan_counter) and wan.is_on_lan(router, counter):
        yield f"its wan_counter is wrong: {counter} is on the LAN"
    if counter and "Packets" in counter:
        yield f"its wan_counter is wrong: {counter} counts packets, not bytes"
    if interface_for(router) is None:
        yield "its tests need an Interface, and its WAN was not found: name one in FCC_ROUTER_MODELS"
    named = quirks.interface.removesuffix(".")
    if named not in ("", "wan") and (wan.is_on_lan(router, named) or not wan.is_connected(router, named)):
        yield f'its interface is wrong: {named} is no WAN interface that is up. Try "wan"'
    # Only a ping shows its unit, so this is known after a practice run.
    ping = last_ping(router)
    if isinstance(ping, Ping) and ping.answered == 1 and (ping.milliseconds or 0) > PING_SECONDS * 1000:
        yield 'its last ping was slower than our timeout: it may need ping_unit = "us" in FCC_ROUTER_MODELS'


def _url_problems(router: Router, kind: Kind, url: str) -> Iterator[str]:
    stated = (router.parameter(path).text for path in router.data_model.capability(kind, "Transports"))
    transports = next(filter(None, stated), STANDARD_TRANSPORTS)
    scheme = url.partition(":")[0]
    if scheme not in transports.lower().replace(" ", "").split(","):
        yield f"{kind}_url is {scheme}, and the device tests only over {transports:.100}"
    longest = len(numbered_url(url, 2**31).replace("{bytes}", str(MAX_BYTES_IN_64_BITS)))
    if longest > MAX_URL_LENGTH:
        yield f"{kind}_url is too long: up to {longest} characters, where routers take {MAX_URL_LENGTH}"

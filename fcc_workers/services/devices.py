"""Get the ACS and a sample's devices ready for a campaign."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeVar

from fcc_models.actor import ADMIN, OPERATE, Actor
from fcc_models.api.base import Named
from fcc_models.api.devices import Installed, LocationCheck, Preflight, Uninstalled, WhichGenieAcs
from fcc_models.causes import NO_DEVICE
from fcc_models.definition import DEFAULT_ACS, Definition
from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.acs import named, registry
from fcc_workers.acs.genieacs import install as scripts
from fcc_workers.acs.genieacs.nbi import Nbi, refusing_errors
from fcc_workers.prober.gateway import Cause
from fcc_workers.prober.plan import host, speed_test_seconds
from fcc_workers.services.definitions import runnable_definition
from fcc_workers.services.service import service_without_transaction
from fcc_workers.settings import SettingError, settings

T = TypeVar("T")
# Is told how many locations have been checked, and how many there are.
Progress = Callable[[int, int], object]
# How long a speed test holds the test server beyond its length, for the sessions that start and collect it.
OVERHEAD_SECONDS = 4


@service_without_transaction(OPERATE)
def preflight(actor: Actor, request: Named, progress: Progress = lambda done, total: None) -> Preflight:
    """Ask each location's device what it can do, and say whether the week would have holes.

    This can take minutes, during which no transaction is open.
    """
    definition, checks = _definition(request.campaign), dict[str, LocationCheck]()
    progress(0, len(definition.locations))
    for check in _check_each_acs(definition):
        checks[check.location_id] = check
        progress(len(checks), len(definition.locations))
    locations = [checks[location.location_id] for location in definition.locations]
    # The prober lifts the test server's limit for simulated devices, and shortens their tests.
    used = definition.locations_by_acs()
    simulated = any(acs.kind == "simulated" for name, acs in named.configured().items() if name in used)
    problems = [] if simulated else list(timing_problems(definition))
    ready = sum(not location.problems for location in locations)
    return Preflight(
        ok=ready == len(locations) and not problems,
        locations=locations,
        ready=ready,
        problems=problems,
        server_seconds=_server_seconds(definition),
        speed_tests_per_target=settings().speed_tests_per_target,
        speed_every_seconds=definition.cadence.speed_every_seconds,
    )


def _check_each_acs(definition: Definition) -> Iterator[LocationCheck]:
    """Ask each ACS about its locations. If one of several is not ready, that is its locations' problem."""
    for each in definition.locations:
        if not each.device:
            problem = f"{NO_DEVICE}: the sample names no router or box for it"
            yield LocationCheck(
                location_id=each.location_id, device="", acs=definition.acs_of(each), problems=[problem]
            )
    by_acs = {name: locations for name, locations in definition.locations_by_acs().items() if locations}
    for name, locations in by_acs.items():
        try:
            if (known := named.configured().get(name)) and not known.probed:
                raise Refusal("no_preflight", kind=known.kind)
            for check in registry.gateway_to(_acs(name)).preflight(
                definition.model_copy(update={"locations": locations})
            ):
                yield check.model_copy(update={"acs": name})
        except (Refusal, SettingError) as error:
            if len(by_acs) == 1:
                raise _naming(name, error) from None
            problem = f"{Cause.ACS_UNREACHABLE}: {_naming(name, error)}"
            for each in locations:
                yield LocationCheck(
                    location_id=each.location_id,
                    device=each.device,
                    acs=name,
                    problems=[problem],
                    cause=Cause.ACS_UNREACHABLE,
                )


@service_without_transaction(ADMIN, audited=False)  # It must work without a database.
def install(actor: Actor, request: WhichGenieAcs) -> Installed:
    """Put our scripts and preset into GenieACS, or update them, and wait until they are in force."""
    written = [part for parts in _on_each_genieacs(request.acs, scripts.install) for part in parts]
    if written:
        time.sleep(scripts.CACHE_SECONDS)
    return Installed(written=["/".join(part) for part in dict.fromkeys(written)])


@service_without_transaction(ADMIN, audited=False)  # It must work without a database.
def uninstall(actor: Actor, request: WhichGenieAcs) -> Uninstalled:
    """Take our scripts, preset, tag and queued tasks out of GenieACS."""
    return Uninstalled(untagged=sum(_on_each_genieacs(request.acs, scripts.uninstall)))


def timing_problems(definition: Definition) -> Iterator[str]:
    """Name each reason why the campaign's tests would not fit into their slots."""
    cadence = definition.cadence
    if _server_seconds(definition) > min(cadence.speed_every_seconds, cadence.window_seconds):
        yield "The speed tests do not fit: raise FCC_SPEED_TESTS_PER_TARGET, or use a second test server."
    if speed_test_seconds(definition) + OVERHEAD_SECONDS > cadence.latency_every_seconds:
        yield "A speed test would cost latency slots: shorten speed_test_seconds."


def _server_seconds(definition: Definition) -> int:
    """Work out how long one round of speed tests keeps the busiest test server at its limit."""
    urls = definition.targets.download_url, definition.targets.upload_url
    tests = len(definition.locations) * max(Counter(host(url) for url in urls).values())
    batches = math.ceil(tests / settings().speed_tests_per_target)
    return batches * (speed_test_seconds(definition) + OVERHEAD_SECONDS)


def _definition(name: str) -> Definition:
    with db.transaction() as tx:
        return runnable_definition(tx, name)


def _implied() -> dict[str, named.Acs]:
    """For these services, FCC_ACS_URL without FCC_ACS is enough to make `default` a GenieACS."""
    return {DEFAULT_ACS: named.default_as("genieacs")} if settings().acs_url and not settings().acs else {}


def _acs(name: str) -> named.Acs:
    return _implied().get(name) or named.require(name)


def _on_each_genieacs(name: str | None, work: Callable[[Nbi], T]) -> list[T]:
    """Do the work on the named GenieACS, or on all. One that fails is reported once the others are done."""
    configured = _implied() | named.configured()
    if name and name not in configured:
        named.refuse_unknown(name)
    every = [each for each, acs in configured.items() if acs.kind == "genieacs"]
    done, failed = [], []
    for each in [name] if name else every or [DEFAULT_ACS]:
        if each in configured and each not in every:
            code = "no_genieacs" if each == DEFAULT_ACS else "not_genieacs"
            raise Refusal(code, name=each, kind=configured[each].kind)
        acs = _acs(each)
        try:
            with refusing_errors():
                done.append(work(Nbi.at(str(acs.url), acs.token)))
        except Refusal as refusal:
            failed.append(_naming(each, refusal))
    if failed:
        raise failed[0]
    return done


def _naming(acs: str, error: Exception) -> Exception:
    """Add the ACS's name to its refusal, where there may be more than one ACS."""
    if isinstance(error, Refusal) and settings().acs_file:
        return Refusal("on_acs", name=acs, cause=error.notice)
    return error

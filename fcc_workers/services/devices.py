"""Get the ACS and a sample's devices ready for a campaign."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator

from fcc_models.actor import ADMIN, OPERATE, Actor
from fcc_models.api.base import Named, NoArguments
from fcc_models.api.devices import Installed, LocationCheck, Preflight, Uninstalled
from fcc_models.definition import Definition
from fcc_models.refusal import Refusal
from fcc_workers import db
from fcc_workers.acs import registry
from fcc_workers.acs.genieacs import install as scripts
from fcc_workers.acs.genieacs.nbi import Nbi, refusing_errors
from fcc_workers.prober.plan import host, speed_test_seconds
from fcc_workers.services.definitions import runnable_definition
from fcc_workers.services.service import service_without_transaction
from fcc_workers.settings import settings

# Is told how many locations have been checked, and how many there are.
Progress = Callable[[int, int], object]
# How long a speed test holds the test server beyond its length, for the sessions that start and collect it.
OVERHEAD_SECONDS = 4


@service_without_transaction(OPERATE)
def preflight(actor: Actor, request: Named, progress: Progress = lambda done, total: None) -> Preflight:
    """Ask each location's device what it can do, and say whether the week would have holes.

    This can take minutes, during which no transaction is open.
    """
    definition, acs = _definition(request.campaign), _acs_name()
    if not registry.uses_prober(acs):
        raise Refusal(
            "invalid", f"a {acs} ACS has no preflight, as it runs the tests itself: try a practice run"
        )
    gateway, locations = registry.gateway(acs), list[LocationCheck]()
    progress(0, len(definition.locations))
    for location in gateway.preflight(definition):
        locations.append(location)
        progress(len(locations), len(definition.locations))
    # The prober lifts the test server's limit for simulated devices, and shortens their tests.
    problems = [] if gateway.simulated else list(timing_problems(definition))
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


@service_without_transaction(ADMIN, audited=False)  # It must work without a database.
def install(actor: Actor, request: NoArguments) -> Installed:
    """Put our scripts and preset into GenieACS, or update them, and wait until they are in force."""
    with refusing_errors():
        written = scripts.install(_nbi())
    if written:
        time.sleep(scripts.CACHE_SECONDS)
    return Installed(written=["/".join(part) for part in written])


@service_without_transaction(ADMIN, audited=False)  # It must work without a database.
def uninstall(actor: Actor, request: NoArguments) -> Uninstalled:
    """Take our scripts, preset, tag and queued tasks out of GenieACS."""
    with refusing_errors():
        return Uninstalled(untagged=scripts.uninstall(_nbi()))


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


def _acs_name() -> str:
    """Return FCC_ACS. For these services, FCC_ACS_URL alone is enough to name a GenieACS."""
    return "genieacs" if settings().acs_url and not settings().acs else settings().require("acs")


def _nbi() -> Nbi:
    if not registry.KINDS[acs := _acs_name()].has_scripts:
        raise Refusal("invalid", f"this is for FCC_ACS=genieacs, and FCC_ACS is {acs}")
    return Nbi.from_settings()

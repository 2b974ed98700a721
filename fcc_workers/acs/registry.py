"""From an ACS's name to the code that talks to it: a driver for commands, or a gateway for single tests.

Beat, the health check and `fcc up` import this, so no HTTP client and no SQL is imported until it is used.
"""

from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from fcc_workers.acs import named
from fcc_workers.acs.named import KINDS
from fcc_workers.settings import SettingError, settings

if TYPE_CHECKING:
    from fcc_workers.engine.commands import Command, CommandRefused
    from fcc_workers.prober.gateway import Gateway
    from fcc_workers.prober.state import NamedGateway


def check_settings() -> None:
    """Raise `SettingError` if the workers could not use a configured ACS. None is contacted."""
    if not settings().acs_file:
        settings().require("acs")
    for name in named.configured():
        if (acs := named.require(name)).probed:
            gateway_to(acs)


def send(commands: Sequence["Command"]) -> Mapping[str, "CommandRefused"]:
    """The bridge's `Driver`. The commands share one route, and go to that ACS's driver or to the prober."""
    from fcc_workers.engine.commands import PROBER
    from fcc_workers.prober.driver import accept

    route = commands[0].route
    if route != PROBER and (driver := KINDS[(acs := _reachable(route)).kind].driver):
        own: Callable[[named.Acs, Sequence[Command]], Mapping[str, CommandRefused]] = resolve_name(driver)
        return own(acs, commands)
    return accept(gateway, commands)


def _reachable(name: str) -> named.Acs:
    """Return the ACS. One that is no longer configured is like one that is down: its commands wait for it."""
    try:
        return named.require(name)
    except SettingError as error:
        raise ConnectionError(str(error)) from None


def gateway(name: str) -> "NamedGateway":
    """Return the gateway to this ACS's devices. If there is none, it answers every call with the reason."""
    from fcc_workers.acs.absent import Absent
    from fcc_workers.prober.state import NamedGateway

    try:
        acs = named.require(name)
    except SettingError as error:
        return NamedGateway(name, Absent(str(error)), settings().acs_sessions)
    if (
        acs.kind == named.BOX != name
    ):  # A box has one queue of tests, also when FCC_ACS gives it a second name.
        return gateway(named.BOX)
    whole_only = Absent(f"the ACS {name} is a {acs.kind}, which takes only whole campaigns")
    return NamedGateway(name, gateway_to(acs) if acs.probed else whole_only, acs.sessions)


def gateway_to(acs: named.Acs) -> "Gateway":
    """Make the gateway to an ACS that the prober drives."""
    made: Gateway = resolve_name(str(KINDS[acs.kind].gateway))(acs.url, acs.token, acs.sessions)
    return made

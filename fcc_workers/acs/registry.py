"""From an ACS's name to the code that talks to it: the webhook's driver, or a gateway for the prober."""

from collections.abc import Mapping, Sequence

from fcc_workers.acs import named, webhook
from fcc_workers.acs.absent import Absent
from fcc_workers.acs.boxes.gateway import Boxes
from fcc_workers.acs.genieacs import quirks
from fcc_workers.acs.genieacs.gateway import GenieAcs
from fcc_workers.acs.genieacs.nbi import Nbi
from fcc_workers.acs.simulated import Simulated
from fcc_workers.engine.commands import PROBER, Command, CommandRefused
from fcc_workers.prober.driver import accept
from fcc_workers.prober.gateway import Gateway
from fcc_workers.prober.state import NamedGateway
from fcc_workers.settings import SettingError, settings


def check_settings() -> None:
    """Raise `SettingError` if the workers could not use a configured ACS. None is contacted."""
    if not settings().acs_file:
        settings().require("acs")
    for name in named.configured():
        gateway_to(named.require(name))


def send(commands: Sequence[Command]) -> Mapping[str, CommandRefused]:
    """The bridge's `Driver`. The commands share one route, and go to that ACS's webhook or to the prober."""
    route = commands[0].route
    try:
        acs = None if route == PROBER else named.require(route)
    except SettingError as error:  # An ACS that was removed is like one that is down: its commands wait.
        raise ConnectionError(str(error)) from None
    return webhook.send(acs, commands) if acs and not acs.probed else accept(gateway, commands)


def gateway(name: str) -> NamedGateway:
    """Return the gateway to this ACS's devices. If there is none, it answers every call with the reason."""
    try:
        acs = named.require(name)
        if acs.kind == "box":  # With FCC_ACS=box, `default` and `box` must share each box's queue of tests.
            return NamedGateway(named.BOX, Boxes(), named.BOX_SESSIONS)
        return NamedGateway(name, gateway_to(acs), acs.sessions)
    except SettingError as error:
        return NamedGateway(name, Absent(str(error)), settings().acs_sessions)


def gateway_to(acs: named.Acs) -> Gateway:
    match acs.kind:
        case "genieacs":
            quirks.entries()  # A mistake in FCC_ROUTER_MODELS should show now, and not in mid-test.
            return GenieAcs(Nbi.at(str(acs.url), acs.token), sessions=acs.sessions)
        case "box":
            return Boxes()
        case "simulated":
            return Simulated()
        case "webhook":
            return Absent("the ACS is a webhook, which takes only whole campaigns")

"""The kinds of ACS that FCC_ACS can name, and what each can do.

Beat, the health check and `fcc up` read this table, so a kind's own code is imported only when it is used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from fcc_workers.settings import SettingError, settings

if TYPE_CHECKING:
    from fcc_workers.acs.driver import Driver
    from fcc_workers.prober.gateway import Gateway


@dataclass(frozen=True)
class AcsKind:
    """One kind of ACS. Code is named as "module:attribute"."""

    # Takes the commands. Without a driver of its own, the prober takes them and runs every test itself.
    driver: str | None = None
    # Makes the gateway through which the prober and preflight reach single devices.
    gateway: str | None = None
    needs_url: bool = True  # FCC_ACS_URL must be set.
    has_scripts: bool = False  # `fcc genieacs install` puts our scripts into it.


KINDS = {
    "simulated": AcsKind(gateway="fcc_workers.acs.simulated:Simulated", needs_url=False),
    "webhook": AcsKind(driver="fcc_workers.acs.webhook:send"),
    "genieacs": AcsKind(gateway="fcc_workers.acs.genieacs.gateway:GenieAcs.from_settings", has_scripts=True),
}


def uses_prober(acs: str | None) -> bool:
    """Say whether the prober runs the tests under this FCC_ACS. Where it is not set, that may be so."""
    return acs is None or KINDS[acs].gateway is not None


def check_settings() -> None:
    """Raise `SettingError` if the workers could not use the configured ACS. The ACS is not contacted."""
    kind = KINDS[settings().require("acs")]
    if kind.needs_url:
        settings().require("acs_url")
    if kind.gateway:
        gateway()


def driver() -> "Driver":
    """Return the function that takes the configured ACS's commands."""
    if name := KINDS[settings().require("acs")].driver:
        send: Driver = resolve_name(name)
        return send
    from fcc_workers.prober.driver import accept

    return partial(accept, gateway())


def gateway(acs: str | None = None) -> "Gateway":
    """Return the gateway to this kind of ACS, which by default is the configured one."""
    acs = acs or settings().require("acs")
    if not (name := KINDS[acs].gateway):
        raise SettingError(f"FCC_ACS: the prober has no gateway to a {acs} ACS")
    make: Callable[[], Gateway] = resolve_name(name)
    return make()

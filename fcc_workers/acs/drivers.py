"""The driver that FCC_ACS names."""

import os
from functools import cache, partial

from fcc_workers.acs import webhook
from fcc_workers.acs.driver import Driver
from fcc_workers.acs.genieacs.gateway import GenieAcs
from fcc_workers.acs.prober.driver import accept
from fcc_workers.acs.prober.gateway import Gateway
from fcc_workers.acs.prober.simulated import Simulated
from fcc_workers.settings import SettingError, settings


def chosen() -> Driver:
    return webhook.send if settings().require("acs") == "webhook" else partial(accept, gateway())


def gateway() -> Gateway:
    """One per process, because a forked child must not share its parent's connections."""
    return _gateway(settings().require("acs"), os.getpid())


@cache
def _gateway(acs: str, pid: int) -> Gateway:
    if acs == "simulated":
        return Simulated()
    if acs == "genieacs":
        return GenieAcs.from_settings()
    raise SettingError(f"FCC_ACS: the prober has no gateway to a {acs} ACS")

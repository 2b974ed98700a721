"""The driver that FCC_ACS names."""

from fcc_workers.acs import webhook
from fcc_workers.acs.driver import Driver
from fcc_workers.settings import settings


def chosen() -> Driver:
    drivers: dict[str, Driver] = {"webhook": webhook.send}
    return drivers[settings().require("acs")]

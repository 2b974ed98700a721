"""What preflight finds out about a sample's devices, and what installing into GenieACS changed."""

from typing import Literal

from pydantic import Field

from fcc_models.api.base import Ok, Response
from fcc_models.causes import Cause
from fcc_models.definition import DEFAULT_ACS
from fcc_models.fields import Name, Strict

Support = Literal["by time", "by size", "yes", "no"]


class DeviceCheck(Response):
    """What one device can do. A null is something that could not be found out."""

    known: bool | None = None
    online: bool | None = None
    device_id: str | None = None
    manufacturer: str | None = None
    model: str | None = None
    """Its ProductClass, which several models may share."""
    model_name: str | None = None
    hardware: str | None = None
    firmware: str | None = None
    data_model: str | None = None
    download: Support | None = None
    upload: Support | None = None
    latency: Support | None = None
    counters: Literal["move", "stuck", "none"] | None = None
    """Where the WAN's counters do not move, speed tests run without the check for cross-talk."""
    wan_counter: str | None = None
    """The path of the received-bytes counter that will be read."""
    quirks: dict[str, str | int | float] = Field(default_factory=dict)
    """What the table of router models sets for this device, by key."""
    problems: list[str] = Field(default_factory=list)
    """Each would leave slots without a true measurement. A device with none is ready."""
    cause: Cause | None = None
    """The cause, such as `offline`, with which the first problem would fail a test, if it would."""


class LocationCheck(DeviceCheck):
    location_id: str
    device: str
    acs: str = DEFAULT_ACS


class Preflight(Response):
    ok: bool
    """Every location is ready, and the campaign has no problem of its own."""
    locations: list[LocationCheck]
    ready: int
    """How many locations have no problem."""
    problems: list[str]
    server_seconds: int
    """How long one round of speed tests keeps the busiest test server at its limit."""
    speed_tests_per_target: int
    speed_every_seconds: int


class WhichGenieAcs(Strict):
    acs: Name | None = None
    """By default, every GenieACS."""


class Installed(Ok):
    written: list[str]
    """The scripts and presets that were missing or old, in any of them."""


class Uninstalled(Ok):
    untagged: int
    """How many devices had our tag."""

"""The table of router models: what must be known of a model because the device itself does not say it."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from fcc_models.fields import COUNTER_PATTERN, INTERFACE_PATTERN, Mbps, Strict
from fcc_models.notices import BadValue
from fcc_workers.acs.genieacs.parameters import Router
from fcc_workers.acs.named import read_toml
from fcc_workers.settings import settings

BUILT_IN = Path(__file__).with_name("quirks.toml")


class Quirks(Strict):
    """How to treat a model. The defaults are right for a device that follows the standard."""

    # The received-bytes counter, in place of the one that is found.
    wan_counter: Annotated[str, Field(pattern=COUNTER_PATTERN)] | None = None
    # The interface to test over: a path, "wan" for the WAN that is found, or "" to let the device route.
    interface: Annotated[str, Field(pattern=INTERFACE_PATTERN)] = ""
    connections: Annotated[int, Field(ge=1, le=32)] | None = None  # Never more than the device's own maximum.
    ping_unit: Literal["ms", "us"] = "ms"  # Of AverageResponseTime.
    limit_mbps: Mbps | None = None  # The most that the router's own processor can test.


class Entry(Quirks):
    """One row of the table. It applies to a device that fits all four patterns, in any letter case."""

    manufacturer: str = "*"
    model: str = "*"  # Its ModelName or its ProductClass.
    hardware: str = "*"
    firmware: str = "*"
    source: str = ""

    def applies_to(self, router: Router) -> bool:
        return (
            _fits(router.manufacturer, self.manufacturer)
            and (_fits(router.model_name, self.model) or _fits(router.product_class, self.model))
            and _fits(router.hardware, self.hardware)
            and _fits(router.firmware, self.firmware)
        )


class QuirkTable(Strict):
    models: list[Entry] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _has_headings(cls, table: dict[str, Any]) -> dict[str, Any]:
        if table.keys() & Entry.model_fields or isinstance(table.get("models"), dict):
            raise BadValue("models_not_a_list")
        return table


def quirks_of(router: Router) -> Quirks:
    """Merge the entries that apply to the device. Key by key, a later entry overrides an earlier one."""
    merged: dict[str, Any] = {}
    for entry in entries():
        if entry.applies_to(router):
            merged |= entry.model_dump(include=set(Quirks.model_fields), exclude_unset=True)
    return Quirks(**merged)


def entries() -> list[Entry]:
    """List the built-in entries, and then those of FCC_ROUTER_MODELS."""
    own_file = settings().router_models
    return [*_read(BUILT_IN), *(_read(own_file) if own_file else [])]


@cache
def _read(path: Path) -> list[Entry]:
    return read_toml("FCC_ROUTER_MODELS", path, QuirkTable.model_validate).models


def _fits(text: str | None, pattern: str) -> bool:
    """Only a star is special: brackets and question marks occur in real names and versions."""
    expression = ".*".join(map(re.escape, pattern.strip().split("*")))
    return bool(re.fullmatch(expression, (text or "").strip(), re.IGNORECASE))

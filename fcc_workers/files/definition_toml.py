"""Writes a stored definition as the TOML file that a person would have written."""

from typing import Any

import tomli_w

from fcc_models.definition import Location, Targets
from fcc_models.profiles import CADENCE, profile_rules
from fcc_models.revisions import Stored, config_of


def to_toml(stored: Stored) -> str:
    keys = stated_keys(stored)
    locations = keys.pop("locations")
    # One by one, because tomli_w would put short locations inline, ahead of every other table.
    return tomli_w.dumps(keys) + "".join(f"\n[[locations]]\n{tomli_w.dumps(each)}" for each in locations)


def stated_keys(stored: Stored) -> dict[str, Any]:
    """Leave out what a new revision fills in, so that it still follows an edited profile, tier or evening."""
    config = config_of(stored)
    keys = config.model_dump(exclude_none=True)
    cadence = CADENCE.model_dump()
    if config.schedule and config.schedule.week_of:
        keys["schedule"].pop("opening_hour", None)
        if config == config.with_evening_windows():
            cadence["window_seconds"] = config.rules.evening_seconds
    rules = profile_rules(config.profile, config.download_mbps, config.upload_mbps)
    for table, defaults in (("cadence", cadence), ("rules", rules)):
        if stated := {key: value for key, value in keys.pop(table).items() if value != defaults[key]}:
            keys[table] = stated
    if "targets" in stored:
        keys["targets"] = {key: stored["targets"][key] for key in Targets.model_fields}
    keys["locations"] = [
        {key: location[key] for key in Location.model_fields if location.get(key) is not None}
        for location in stored["locations"]
    ]
    return keys

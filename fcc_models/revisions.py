"""What a definition becomes as a new revision, and the checks that only new revisions have to pass."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from fcc_models.definition import AnyDefinition, CampaignConfig
from fcc_models.refusal import Refusal

Stored = dict[str, Any]  # A definition as the JSON that a revision holds.
_CORRECTABLE_IN_AN_ARCHIVE = ("advertised_download_mbps", "advertised_upload_mbps", "replaces")


def config_of(stored: Stored) -> CampaignConfig:
    """Read a stored definition without its targets and locations."""
    return CampaignConfig.model_validate(
        {k: v for k, v in stored.items() if k not in ("targets", "locations")}
    )


def next_revision(given: Stored, config: CampaignConfig, latest: Stored) -> Stored:
    """Return what to store for a definition, which is given as JSON and as a model.

    The file from which the latest revision was made changes nothing. That matters for a revision of
    release 0.1, whose windows open at 18:00 whatever its rules say.
    """
    if given in (latest, _without_opening_hour(latest)):
        return latest
    return given | config.with_evening_windows().model_dump(
        mode="json", exclude_none=True, include={"schedule", "cadence"}
    )


def _without_opening_hour(stored: Stored) -> Stored:
    schedule = {key: value for key, value in stored.get("schedule", {}).items() if key != "opening_hour"}
    return stored | {"schedule": schedule}


def revised_archive(given: AnyDefinition, latest: Stored) -> Stored:
    """Return an archive's definition after an update. Its results decide its locations and subscribers."""
    listed = {location.location_id: location for location in given.locations}
    locations = []
    for location in latest["locations"]:
        if restated := listed.pop(location["location_id"], None):
            values = {key: getattr(restated, key) for key in _CORRECTABLE_IN_AN_ARCHIVE}
            location = location | {k: value for k, value in values.items() if value != location.get(k)}
        locations.append(location)
    locations += [location.model_dump(exclude={"device", "acs"}) for location in listed.values()]
    without_targets = {key: value for key, value in given.stored().items() if key != "targets"}
    return without_targets | {"locations": locations}


def check_evening_hours(config: CampaignConfig) -> None:
    start, end = config.rules.evening_from_hour, config.rules.evening_until_hour
    if end <= start:
        raise Refusal(
            "evening_ends_first", field="rules.evening_until_hour", campaign=config.name, start=start, end=end
        )
    if config.schedule and config.schedule.opening_hour not in (None, start):
        raise Refusal(
            "opening_off_the_evening", field="schedule.opening_hour", campaign=config.name, hour=start
        )


def check_replacements(name: str, locations: Sequence[Mapping[str, Any]], former: Collection[str]) -> None:
    """Refuse a `replaces` that makes no sense. `former` holds the locations that may have been replaced."""
    listed = {location["location_id"] for location in locations}
    successors: dict[str, str] = {}
    for location in locations:
        new, old = location["location_id"], location.get("replaces")
        if old is None:
            continue
        values = {"campaign": name, "location": new, "replaces": old}
        if old == new:
            raise Refusal("replaces_itself", **values)
        if old in successors:
            raise Refusal("replaced_twice", other=successors[old], **values)
        if old not in former and old in listed:
            raise Refusal("replaced_but_listed", **values)
        if old not in former:
            raise Refusal("replaces_unknown", **values)
        successors[old] = new
    # Remove each chain of replacements from its first location on. Only circles, which have none, remain.
    for location_id in successors.keys() - successors.values():
        while location_id in successors:
            location_id = successors.pop(location_id)
    if successors:
        raise Refusal("replacements_in_a_circle", campaign=name, location=min(successors))

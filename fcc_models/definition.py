"""A campaign's definition. With its profile's values filled in, it is what a revision stores."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from fcc_models.fields import FiledId, Host, Id, Mbps, Name, Strict, Url, ZoneName
from fcc_models.notices import BadValue
from fcc_models.profiles import CADENCE, EVENING_FROM_HOUR, Cadence, Profile, Rules, profile_rules
from fcc_models.schedule import EPOCH, Schedule, Timetable

MAX_LOCATIONS = 10_000
DEFAULT_ACS = "default"  # The name of the ACS that FCC_ACS describes.


class Targets(Strict):
    download_url: Url  # May hold {bytes}, for devices that cannot test by time.
    upload_url: Url
    ping_host: Host


class Location(Strict):
    location_id: FiledId
    subscriber_id: FiledId
    # Empty, and not stored, for a location that cannot be measured yet.
    device: Id = Field(default_factory=str, exclude_if=lambda device: not device)
    acs: Name | None = None  # The ACS that has this device, if that is not the campaign's.
    advertised_download_mbps: Mbps | None = None
    advertised_upload_mbps: Mbps | None = None
    replaces: FiledId | None = None  # The location_id whose place in the sample this location took.


class CampaignConfig(Strict):
    """When a campaign measures and how it is judged: a definition without its targets and locations.

    Stored revisions are read through this model, so it must go on accepting all that it ever accepted.
    Checks that only new revisions have to pass are in `revisions.py`.
    """

    name: Name
    study_area: Id | None = None
    acs: Name | None = None  # Absent for the default one.
    timezone: ZoneName
    profile: Profile = "fcc"
    download_mbps: Mbps
    upload_mbps: Mbps
    schedule: Schedule | None = None
    cadence: Cadence = Field(default={}, validate_default=True)
    rules: Rules = Field(default={}, validate_default=True)

    @field_validator("cadence", mode="before")
    @classmethod
    def _fill_cadence(cls, given: object) -> object:
        return CADENCE.model_dump() | given if isinstance(given, dict) else given

    @field_validator("rules", mode="before")
    @classmethod
    def _fill_rules(cls, given: object, info: ValidationInfo) -> object:
        # A bad profile or tier is absent from `info.data`. The stand-ins only let its own error be reported.
        known: dict[str, Any] = {"profile": "fcc", "download_mbps": 1, "upload_mbps": 1} | info.data
        defaults = profile_rules(known["profile"], known["download_mbps"], known["upload_mbps"])
        return defaults | given if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _has_a_window(self) -> Self:
        if self.schedule and not self.timetable.window_after(EPOCH):
            raise BadValue("cron_never_in_bounds", field="schedule.cron")
        return self

    @property
    def timetable(self) -> Timetable:
        schedule = self.schedule
        if schedule and schedule.week_of and schedule.opening_hour is None:
            schedule = schedule.model_copy(update={"opening_hour": self.rules.evening_from_hour})
        return Timetable(
            timezone=self.timezone, window_seconds=self.cadence.window_seconds, schedule=schedule
        )

    def with_evening_windows(self) -> Self:
        """Return a copy whose `week_of` windows open and close with the rules' evening hours.

        A new revision stores this copy, which states `opening_hour` for the ACS if the hour is not the usual.
        A window length other than the default was chosen on purpose, as for a rehearsal, and is kept.
        """
        if not (self.schedule and self.schedule.week_of) or self.rules.evening_seconds <= 0:
            return self
        hour, cadence = self.rules.evening_from_hour, self.cadence
        opening = {"opening_hour": None if hour == EVENING_FROM_HOUR else hour}
        if cadence.window_seconds == CADENCE.window_seconds:
            cadence = cadence.model_copy(update={"window_seconds": self.rules.evening_seconds})
        schedule = self.schedule.model_copy(update=opening)
        return self.model_copy(update={"schedule": schedule, "cadence": cadence})

    def stored(self) -> dict[str, Any]:
        """Return the JSON that a revision holds and the ACS gets. Keys without a value are left out."""
        return self.model_dump(mode="json", exclude_none=True)


class Definition(CampaignConfig):
    targets: Targets
    locations: Annotated[list[Location], Field(min_length=1, max_length=MAX_LOCATIONS, fail_fast=True)]

    @field_validator("locations")
    @classmethod
    def _each_once(cls, locations: list[Location]) -> list[Location]:
        refuse_duplicates("location_id", (location.location_id for location in locations))
        return locations

    def acs_of(self, location: Location) -> str:
        """Name the ACS that measures this location."""
        return acs_name(self.acs, location.acs)

    def locations_by_acs(self) -> dict[str, list[Location]]:
        """Give each ACS that is named the locations that it is to measure, which are those with a device."""
        found: dict[str, list[Location]] = {self.acs_of(location): [] for location in self.locations}
        for location in self.locations:
            if location.device:
                found[self.acs_of(location)].append(location)
        return found


class ArchiveLocation(Location):
    device: Id | None = None  # type: ignore[assignment]


class ArchiveDefinition(CampaignConfig):
    """The definition of past results. Targets, devices and ACSs are dropped, so a live file serves."""

    acs: Name | None = Field(None, exclude=True)
    targets: Targets | None = Field(None, exclude=True)
    locations: Annotated[list[ArchiveLocation], Field(max_length=MAX_LOCATIONS, fail_fast=True)] = Field(
        [], exclude=True
    )

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        refuse_duplicates("location_id", (location.location_id for location in self.locations))
        return self


AnyDefinition = Definition | ArchiveDefinition


def acs_name(of_campaign: str | None, of_location: str | None = None) -> str:
    """Apply the rule that a location's `acs` overrides its campaign's, which overrides the default."""
    return of_location or of_campaign or DEFAULT_ACS


def refuse_duplicates(key: str, values: Iterable[str], field: str | None = None) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise BadValue("duplicate", field, key=key, value=value)

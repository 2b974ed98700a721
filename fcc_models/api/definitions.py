"""Creating, updating, reading back and retiring campaigns."""

from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, PlainValidator, computed_field, field_validator, model_validator

from fcc_models.api.base import IsoInstant, Named, Ok, Reason, Response, Warned
from fcc_models.definition import (
    MAX_LOCATIONS,
    AnyDefinition,
    ArchiveDefinition,
    Definition,
    refuse_duplicates,
)
from fcc_models.fields import Id, Instant, Name, Strict
from fcc_models.machines.campaign import State
from fcc_models.notices import BadValue, Notice

MAX_DEFINITIONS = 1_000
MAX_WINDOWS = 10_000
MAX_PRACTICE_MINUTES = 24 * 60

RevisionNumber = Annotated[int, Field(ge=1, lt=2**31)]


class Definitions(Strict):
    definitions: Annotated[list[Definition], Field(max_length=MAX_DEFINITIONS, fail_fast=True)]

    @field_validator("definitions")
    @classmethod
    def _each_once(cls, definitions: list[Definition]) -> list[Definition]:
        refuse_duplicates("name", (definition.name for definition in definitions))
        return definitions


def _live_or_archive(value: object) -> AnyDefinition:
    """Read a definition without targets as an archive's. A plain union would report both models' errors."""
    if isinstance(value, AnyDefinition):
        return value
    without_targets = isinstance(value, dict) and "targets" not in value
    return (ArchiveDefinition if without_targets else Definition).model_validate(value)


class Update(Strict):
    definitions: Annotated[
        list[
            Annotated[AnyDefinition, PlainValidator(_live_or_archive, json_schema_input_type=AnyDefinition)]
        ],
        Field(max_length=MAX_DEFINITIONS, fail_fast=True),
    ]
    dry_run: bool = False
    correct: Id | None = None  # A quarter, such as 2027Q1.
    based_on: dict[Name, RevisionNumber] = Field(default_factory=dict)
    """By campaign's name, the revision that was edited."""
    reason: Reason | None = None

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names = [definition.name for definition in self.definitions]
        refuse_duplicates("name", names, field="definitions")
        if others := self.based_on.keys() - names:
            raise BadValue("not_among_definitions", field="based_on", name=min(others))
        return self


class CreatedNames(Ok):
    created: list[str]
    """The names that are new."""


class Created(CreatedNames, Warned):
    locations: dict[str, int]
    """By name, how many locations each definition has."""


class UpdatedNames(Ok):
    updated: list[str]
    """The names that got a new revision or, in a dry run, would get one."""


class Difference(Response):
    """One thing that an update changes."""

    key: str
    """Such as `rules.latency_ms`; a location's own key; or `locations` if one is added or removed."""
    location_id: str | None = None
    before: JsonValue
    after: JsonValue
    text: str


class Change(Response):
    """One campaign's new revision."""

    campaign: str
    revision: int
    corrects: str | None
    differences: list[Difference]
    applies_from: IsoInstant | None
    """When the first run under this revision starts. Null if none is planned."""
    applies_details: list[Notice]
    """From when it applies, and to which results."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def applies(self) -> str:
        return " ".join(each.words() for each in self.applies_details)


class Updated(UpdatedNames, Warned):
    dry_run: bool
    changes: list[Change]

    @property
    def may_have_commands(self) -> bool:
        return bool(self.updated) and not self.dry_run


class DefinitionRequest(Named):
    revision: RevisionNumber | None = None  # By default, the latest.


class StoredDefinition(Response):
    campaign: str
    revision: int
    latest_revision: int
    created_at: IsoInstant
    corrects: str | None
    definition: dict[str, Any]
    """With its profile's values filled in."""
    toml: str
    """The same as a file, without the values that its profile fills in."""


class Retirement(Ok):
    campaign: str
    state: State
    retired_at: IsoInstant | None
    changed: bool
    """False if the campaign was already as asked."""


class Practice(Strict):
    definition: Definition | None = None
    campaign: Id | None = None
    """In place of a definition: the stored campaign whose latest revision is to be practised."""
    minutes: Annotated[float, Field(allow_inf_nan=True)] = 15  # The check below names the range.
    locations: list[Id] | None = Field(None, max_length=MAX_LOCATIONS)
    """Only the locations with these ids. By default, all."""

    @field_validator("minutes")
    @classmethod
    def _within_a_day(cls, minutes: float) -> float:
        if not 0 < minutes <= MAX_PRACTICE_MINUTES:
            raise BadValue("practice_minutes", limit=MAX_PRACTICE_MINUTES)
        return minutes

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.definition) == bool(self.campaign):
            raise BadValue("definition_or_campaign")
        return self


class PreviewWindows(Strict):
    definition: Definition
    after: Instant | None = None
    count: Annotated[int, Field(ge=0, le=MAX_WINDOWS)] = 10


class LocalWindow(Response):
    """A span in which a campaign measures, in the campaign's time zone."""

    starts_at: IsoInstant
    ends_at: IsoInstant

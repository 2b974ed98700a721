"""Creating, updating, reading back and retiring campaigns."""

from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, PlainValidator, field_validator, model_validator

from fcc_models.api.base import IsoInstant, Named, Ok, Reason, Response
from fcc_models.definition import AnyDefinition, ArchiveDefinition, Definition, refuse_duplicates
from fcc_models.fields import Id, Instant, Name, Strict
from fcc_models.machines.campaign import State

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
    based_on: dict[Name, RevisionNumber] = Field(
        default_factory=dict
    )  # By name, the revision that was edited.
    reason: Reason | None = None

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names = [definition.name for definition in self.definitions]
        try:
            refuse_duplicates("name", names)
        except ValueError as error:
            raise ValueError(f"definitions: {error}") from None
        if others := self.based_on.keys() - names:
            raise ValueError(f"based_on: {min(others)} is not among the definitions")
        return self


class CreatedNames(Ok):
    created: list[str]
    """The names that are new."""


class Created(CreatedNames):
    locations: dict[str, int]
    """By name, how many locations each definition has."""
    warnings: list[str]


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
    applies: str
    """In words: from when it applies, and to which results."""


class Updated(UpdatedNames):
    dry_run: bool
    changes: list[Change]
    warnings: list[str]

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

    @field_validator("minutes")
    @classmethod
    def _within_a_day(cls, minutes: float) -> float:
        if not 0 < minutes <= MAX_PRACTICE_MINUTES:
            raise ValueError(f"must be above 0, and at most {MAX_PRACTICE_MINUTES}")
        return minutes

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.definition) == bool(self.campaign):
            raise ValueError("give either a definition or a campaign's name")
        return self


class PreviewWindows(Strict):
    definition: Definition
    after: Instant | None = None
    count: Annotated[int, Field(ge=0, le=MAX_WINDOWS)] = 10


class LocalWindow(Response):
    """A span in which a campaign measures, in the campaign's time zone."""

    starts_at: IsoInstant
    ends_at: IsoInstant

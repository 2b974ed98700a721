"""The arguments of the tasks that other services call."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from fcc_models.definition import Definition, refuse_duplicates
from fcc_models.fields import Id, Instant, Strict

MAX_DEFINITIONS = 1_000
MAX_REPORTS = 10_000


class Definitions(Strict):
    definitions: Annotated[list[Definition], Field(max_length=MAX_DEFINITIONS, fail_fast=True)]

    @field_validator("definitions")
    @classmethod
    def _each_once(cls, definitions: list[Definition]) -> list[Definition]:
        refuse_duplicates("name", (definition.name for definition in definitions))
        return definitions


class Named(Strict):
    campaign: Id


class Request(Named):
    """Pause or stop."""

    request_id: Id | None = None
    requested_at: Instant | None = None


class Activate(Request):
    now: bool | None = None
    at: Instant | None = None

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if self.now and self.at:
            raise ValueError("now, at: give one or the other")
        return self


class Reports(Strict):
    # Each is checked alone, by ingest: a bad one becomes a dead letter, and the rest still count.
    reports: Annotated[list[Any], Field(max_length=MAX_REPORTS)]

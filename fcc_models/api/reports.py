"""An ACS's reports, and the dead letters: the reports that could not be used."""

from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, model_validator

from fcc_models.api.base import Listing, Ok, Paged, Response
from fcc_models.fields import Strict
from fcc_models.notices import BadValue
from fcc_models.reports import Progress, Result

MAX_REPORTS = 10_000
DeadLetterId = Annotated[int, Field(ge=1, lt=2**63, strict=False)]  # Also as text, which is how it is listed.
_Unchecked = Annotated[Any, PlainValidator(lambda value: value, json_schema_input_type=Progress | Result)]


class Reports(Strict):
    # Ingest checks each report alone, so that a bad one becomes a dead letter and the rest still count.
    reports: Annotated[list[_Unchecked], Field(max_length=MAX_REPORTS)]


class Rejected(Response):
    index: int
    reason: str


class Replayed(Ok):
    accepted: int = 0
    ignored: int = 0
    dead_lettered: int = 0


class Ingested(Replayed):
    rejected: list[Rejected]


class DeadLetter(Response):
    id: str
    reason: str
    report: Any
    dismissed: bool


class DeadLettersRequest(Paged):
    all: bool = False
    """Whether to list the dismissed ones too."""


class DeadLetters(Listing[DeadLetter]):
    total: int
    """How many there are on all pages."""


class Dismiss(Strict):
    ids: list[DeadLetterId] = Field([], max_length=MAX_REPORTS)
    all: bool = False

    @model_validator(mode="after")
    def _ids_or_all(self) -> Self:
        if bool(self.ids) == self.all:
            raise BadValue("ids_or_all")
        return self


class Dismissed(Ok):
    dismissed: int

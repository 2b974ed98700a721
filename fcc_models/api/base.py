"""What the requests and responses of every area share."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
    computed_field,
)

from fcc_models.fields import Id, Strict, storable
from fcc_models.notices import Notice
from fcc_models.refusal import unknown_campaign

Item = TypeVar("Item")
MAX_PAGE = 1000

# Written with +00:00, where pydantic writes Z, because Python before 3.11 cannot read the latter.
IsoInstant = Annotated[
    datetime,
    PlainSerializer(datetime.isoformat, return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


# Why a person asks for a change, in their own words, for the audit trail.
Reason = Annotated[str, Field(max_length=1000), AfterValidator(storable)]


class NoArguments(Strict):
    """The request of a service that takes nothing."""


class Named(Strict):
    """A request about one campaign."""

    campaign: Id


class Paged(Strict):
    """A request for one page of a list."""

    limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 100
    cursor: Annotated[str, Field(max_length=4000)] | None = None


class NamedPage(Named, Paged):
    """A request for one page of a list about one campaign."""


def named(name: str) -> Named:
    """Ask about a campaign by a name that a person typed. What no campaign could be named is not found."""
    try:
        return Named(campaign=name)
    except ValidationError:
        raise unknown_campaign(name[:100]) from None


class Response(BaseModel):
    """A service's answer, or a part of one. It can be validated straight from a database row."""

    model_config = ConfigDict(
        from_attributes=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @property
    def may_have_commands(self) -> bool:
        """Whether the service may have written to the outbox, so that waking its tick saves time."""
        return False


class Ok(Response):
    """The answer to a request that was carried out. A refusal's answer has `ok` false."""

    ok: Literal[True] = True


class Warned(Response):
    """An answer that may carry warnings, both as data and in words."""

    warning_details: list[Notice] = Field(default_factory=list)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> list[str]:
        return [warning.words() for warning in self.warning_details]


class Listing(Response, Generic[Item]):
    items: list[Item]
    next: str | None = None
    """The `cursor` that gives the following page, or null on the last."""

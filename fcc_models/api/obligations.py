"""What a carrier owes for one study area, tier and profile."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from fcc_models.api.base import Ok, Reason, Response
from fcc_models.api.selection import QuarterText, Selection, YearNumber
from fcc_models.definition import MAX_LOCATIONS
from fcc_models.fields import storable
from fcc_models.notices import BadValue
from fcc_models.profiles import Profile


class ObligationChange(Selection):
    """What is left out stays as it is. Empty text takes a quarter or a waiver back."""

    sample_size: Annotated[int, Field(ge=1, le=MAX_LOCATIONS)] | None = None
    """How many locations a quarter needs."""
    from_quarter: QuarterText | None = Field(None, alias="from")
    """The first quarter that needs `sample_size`. By default, all do."""
    last_quarter: QuarterText | None = None
    pre_testing_until: QuarterText | None = None
    """The last quarter in which missing a standard withholds nothing."""
    waiver: Annotated[str, Field(max_length=1000), AfterValidator(storable)] | None = None
    """What allows rules that are looser than the profile's, such as an order's number."""
    reason: Reason | None = None

    @model_validator(mode="after")
    def _from_needs_a_size(self) -> Self:
        if self.from_quarter and not self.sample_size:
            raise BadValue("size_needed_for_from")
        return self


class ObligationResponse(Response):
    study_area: str | None
    download_mbps: float
    upload_mbps: float
    profile: Profile
    campaigns: list[str]
    """The obligation's campaigns that are not retired."""
    newest_campaign: str | None
    """The campaign that was created last, of those that can run."""
    sample_size: int | None
    """The latest stated size. Without one, a quarter needs as many as any earlier had, and at least five."""
    sample_sizes: dict[str, int]
    """Each stated size, by its first quarter. The key "" stands for all quarters."""
    last_quarter: str | None
    pre_testing_until: str | None
    waiver: str | None


class ObligationChanged(ObligationResponse, Ok):
    """The obligation, as it is now."""


class Declaration(Selection):
    """A year's figure for the standard that the obligation's profile has measured elsewhere."""

    year: YearNumber
    outage_hours: Annotated[float, Field(ge=0, le=366 * 24)] | None = None
    """For BEAD: the average location's hours of outage in the year."""
    mos: Annotated[float, Field(ge=1, le=5)] | None = None
    """For high latency: the voice score."""
    reason: Reason | None = None

    @model_validator(mode="after")
    def _one_figure(self) -> Self:
        if (self.outage_hours is None) == (self.mos is None):
            raise BadValue("one_declared_figure")
        return self


class DeclaredStandard(Response):
    standard: str
    """`outage_hours` or `mos`."""
    limit: float
    value: float | None
    """Null until it is declared."""
    met: bool | None


class Declared(DeclaredStandard, Ok):
    campaigns: list[str]
    year: int

"""How a request says which campaigns, or which obligation, it means."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from fcc_models.fields import Day, Id, Strict
from fcc_models.notices import BadValue
from fcc_models.profiles import Profile
from fcc_models.quarter import Period, Quarter
from fcc_models.refusal import Refusal

QuarterText = Annotated[str, Field(max_length=50, description="Such as 2027Q1.")]
YearNumber = Annotated[int, Field(ge=1971, le=8998)]


def speeds(tier: str) -> tuple[float, float]:
    """Read a tier such as 25/3."""
    try:
        download, upload = map(float, tier.split("/"))
    except ValueError:
        raise BadValue("not_a_tier", given=tier) from None
    return download, upload


def _readable(tier: str) -> str:
    speeds(tier)
    return tier


class Selection(Strict):
    """Campaigns by name, or a study area."""

    campaigns: list[str] = Field(default_factory=list, max_length=10_000)
    """Exactly these are pooled."""
    study_area: Id | None = None
    """In place of names: each of its obligations, with its campaigns that have windows or results."""
    tier: Annotated[str, Field(max_length=50), AfterValidator(_readable)] | None = None
    """Only the obligation of this tier, such as 25/3."""
    profile: Profile | None = None
    """Only the obligation of this profile."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.campaigns) == bool(self.study_area):
            raise BadValue("names_or_study_area")
        return self


class PeriodSelection(Selection):
    quarter: Annotated[str, Field(max_length=50)] | None = None
    """Such as 2027Q1. By default, the latest with results."""
    week: Day | None = None
    """The first of seven days, to take only those of their quarter, as for a retest."""

    @property
    def period(self) -> Period | None:
        """The quarter or week that was asked for, if any was."""
        quarter = Quarter.parse(self.quarter) if self.quarter else None
        if not self.week:
            return Period(quarter) if quarter else None
        if quarter and quarter != Quarter.of(self.week):
            raise Refusal("week_outside_quarter", field="week", week=self.week, quarter=quarter)
        return Period(Quarter.of(self.week), self.week)

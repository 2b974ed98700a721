"""The year's verdict, and every obligation's standing."""

from datetime import date

from pydantic import Field

from fcc_models.api.base import IsoInstant, Paged, Response, Warned
from fcc_models.api.filings import FiledFigures, FilingState
from fcc_models.api.obligations import DeclaredStandard
from fcc_models.api.selection import YearNumber
from fcc_models.api.verdicts import GradeFigures, VerdictInWords
from fcc_models.fields import Id
from fcc_models.profiles import Profile
from fcc_models.verdict import Outcome, Outlook


class Judged(Response):
    outcome: Outcome = "none"
    outlook: Outlook | None = None
    compliance: float | None = None
    level: str | None = None


class QuarterStanding(Judged):
    quarter: str
    campaigns: list[str] = Field(default_factory=list)
    """The campaigns with windows or results in this quarter."""
    complete_weeks: list[date] = Field(default_factory=list)
    """If it does not pass, the first days of its weeks that are complete by themselves, as a retest is."""
    filing: FilingState | None = None
    filed: FiledFigures | None = None
    """The certified filing. If there is one, the quarter's campaigns and figures are taken from it."""
    file_by: date
    as_of: IsoInstant | None = None
    """When it was judged, if `recent` let it lag. Null when it is up to date."""


class YearStandard(Response):
    tests: int
    passed: int
    lost: int
    to_come: int
    """Counted in tests, and including the quarters that are needed but not yet defined."""
    compliance: float | None
    out_of_reach: bool
    must_pass_percent: float | None
    """Of the tests to come, for the year to pass. Null if none is to come."""


class YearResponse(GradeFigures, Warned):
    year: int
    campaign: str
    campaigns: list[str]
    study_area: str | None
    download_mbps: float
    upload_mbps: float
    profile: Profile
    simulated: bool
    practice: bool
    rehearsal: bool
    outcome: Outcome
    outlook: Outlook | None
    waiver: str | None
    pre_testing: bool = False
    complete: bool
    final: bool
    """Whether every week is over, and no needed quarter can still be tested."""
    quarters_needed: int
    untested_quarters: list[str]
    """The quarters that are needed, and have no results."""
    lacking_quarters: list[str]
    """The quarters that have results, but lack an evening or a location."""
    declared: DeclaredStandard | None
    """The standard that the carrier measures elsewhere, if the profile has one."""
    worst_case: GradeFigures
    download: YearStandard
    upload: YearStandard
    latency: YearStandard
    quarters: list[QuarterStanding]


class StandingRequest(Paged):
    year: YearNumber | None = None
    """By default, the carrier's present one."""
    study_area: Id | None = None
    recent: bool = False
    """Accept a verdict up to three minutes old for a week whose window is open, which is much quicker."""


class Standing(Warned):
    """One obligation's year."""

    study_area: str | None
    download_mbps: float
    upload_mbps: float
    profile: Profile
    simulated: bool
    rehearsal: bool
    waiver: str | None
    pre_testing: bool
    campaigns: list[str]
    quarters: list[QuarterStanding]
    year: Judged


class YearExplanation(VerdictInWords):
    verdict: YearResponse

"""The year's verdict, every obligation's standing, and the record of filings."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from fcc_models.api.base import IsoInstant, Ok, Paged, Response
from fcc_models.api.files import ExportedFile
from fcc_models.api.verdicts import GradeFigures, Selection, Table, YearNumber
from fcc_models.fields import Id
from fcc_models.profiles import Profile
from fcc_models.verdict import Outcome, Outlook

FilingState = Literal["exported", "certified"]
FilingEvent = Literal["exported", "exported_not_for_filing", "certified"]


class Judged(Response):
    outcome: Outcome = "none"
    outlook: Outlook | None = None
    compliance: float | None = None


class QuarterStanding(Judged):
    quarter: str
    campaigns: list[str] = Field(default_factory=list)
    """Those with windows or results in it."""
    complete_weeks: list[date] = Field(default_factory=list)
    """If it is incomplete, the first days of its weeks that are complete by themselves, as a retest is."""
    filing: FilingState | None = None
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


class YearResponse(GradeFigures):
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
    complete: bool
    quarters_needed: int
    worst_case: GradeFigures
    download: YearStandard
    upload: YearStandard
    latency: YearStandard
    quarters: list[QuarterStanding]
    warnings: list[str]


class StandingRequest(Paged):
    year: YearNumber | None = None
    """By default, the present one."""
    study_area: Id | None = None
    recent: bool = False
    """Accept a verdict up to three minutes old for a week whose window is open, which is much quicker."""


class Standing(Response):
    """One obligation's year."""

    study_area: str | None
    download_mbps: float
    upload_mbps: float
    profile: Profile
    simulated: bool
    rehearsal: bool
    campaigns: list[str]
    quarters: list[QuarterStanding]
    year: Judged
    warnings: list[str]


class FilingRequest(Selection):
    quarter: Annotated[str, Field(max_length=50)]
    """Such as 2027Q1."""


class Certified(Ok):
    campaigns: list[str]
    quarter: str
    filing: FilingState
    warnings: list[str]


class FilingRecord(Response):
    campaign: str
    quarter: str
    event: FilingEvent
    at: IsoInstant
    actor: str
    files: dict[str, ExportedFile] | None
    results: int | None
    """How many results the campaign had in the quarter, when it was exported."""


class YearExplanation(Response):
    """A year's verdict with its words, for a terminal or a page. The words are not public, and may change."""

    verdict: YearResponse
    title: str
    marks: list[str]
    headline: str
    findings: list[str]
    tables: list[Table]
    remarks: list[str]

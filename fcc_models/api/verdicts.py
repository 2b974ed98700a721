"""A quarter's verdict. docs/reference/rules.md says how each figure is worked out."""

from datetime import date
from typing import Self

from pydantic import JsonValue, model_validator

from fcc_models.api.base import IsoInstant, Response, Warned
from fcc_models.api.filings import FiledFigures
from fcc_models.api.selection import PeriodSelection, YearNumber
from fcc_models.notices import BadValue, Notice
from fcc_models.profiles import Cadence, Profile, Rules
from fcc_models.verdict import Outcome, Outlook


class VerdictRequest(PeriodSelection):
    year: YearNumber | None = None
    """Judge this year, on all its quarters' tests together."""

    @model_validator(mode="after")
    def _one_period(self) -> Self:
        if self.year and (self.quarter or self.week):
            raise BadValue("year_or_quarter")
        return self


class ExplainRequest(PeriodSelection):
    all: bool = False
    """Whether to give every row of the lists that are otherwise cut."""
    plots: bool = False
    html: bool = False
    """Whether to make the report: one page that needs no network."""


class GradeFigures(Response):
    compliance: float | None
    level: str | None
    withheld_percent: int | float | None


class Figures(Response):
    """The tests and slots of one kind."""

    tests: int
    passed: int
    expected: int
    lost: int
    to_come: int
    missing: int
    excused: int
    counted: int
    """Results. A ping is one result, however many packets it sends."""
    not_counted: dict[str, int]
    above_advertised: int
    too_short: int
    mean: float | None
    """In Mbit/s or milliseconds."""


class WorstCase(Response):
    compliance: float | None
    can_still_fail: int
    overexcused: int
    """Excused tests that it fails, because over half of their location's slots were excused."""
    too_brief: int
    """Passed speed tests that it fails, because they lasted under half of the shortest length."""


class StandardFigures(Figures):
    compliance: float | None
    can_still_fail: int
    out_of_reach: bool
    worst_case: WorstCase


class LocationFigures(Response):
    campaign: str
    location_id: str
    evenings: int | None
    """The whole evenings that it is in the sample for, together with any location that it replaces."""
    replaces: str | None
    download: Figures
    upload: Figures
    latency: Figures


class MissingSlots(Response):
    campaign: str
    location_id: str
    evening: date
    download: int
    upload: int
    latency: int


class LostSlots(MissingSlots):
    cause: str


class JudgedBy(Response):
    """The revision whose tier and rules judged a campaign's quarter."""

    campaign: str
    revision: int
    profile: Profile
    timezone: str
    download_mbps: float
    upload_mbps: float
    rules: Rules
    cadence: Cadence


class Override(Response):
    """A rule or a part of the cadence that differs from the profile's."""

    campaign: str
    key: str
    value: JsonValue
    profile_value: JsonValue


class RuleChange(Response):
    """A tier or rule that changed between two revisions. The new value judges the whole quarter."""

    campaign: str
    key: str
    was: JsonValue
    value: JsonValue
    revision: int
    at: IsoInstant


class Correction(Response):
    """A revision that was made to apply to this quarter, by `fcc update --correct`."""

    campaign: str
    revision: int
    at: IsoInstant


class WitnessedSpeed(Response):
    """One speed test of a practice run, as the device and the test server each measured it."""

    location_id: str
    kind: str
    started_at: IsoInstant
    device_mbps: float
    server_mbps: float
    agrees: bool
    """The two are within a tenth. Otherwise the location is not ready."""


class OtherQuarter(Response):
    quarter: str
    has_results: bool
    """If not, it has scheduled windows."""


class VerdictResponse(GradeFigures, Warned):
    campaign: str
    campaigns: list[str]
    quarter: str
    week: date | None
    """The first day, if only one week of the quarter was judged."""
    study_area: str | None
    """Of the campaigns' latest revisions, if they all have the same."""
    archived: bool
    simulated: bool
    practice: bool
    rehearsal: bool
    filed: FiledFigures | None
    """The figures of the obligation's certified filing. All the others are counted afresh."""
    waiver: str | None
    """What allows the obligation looser rules than its profile's."""
    pre_testing: bool
    left_out: list[str]
    """The obligation's other campaigns, if only a part of it was judged. A part has no `withheld_percent`."""
    inferred: bool
    """Whether the week was guessed from an archive's results, for lack of a schedule."""
    outlook: Outlook | None
    outcome: Outcome
    complete: bool
    evenings: int | None
    sample_size: int
    """The locations in the sample. One and its replacements count as one."""
    lacks: list[str]
    lack_details: list[Notice]
    worst_case: GradeFigures
    download: StandardFigures
    upload: StandardFigures
    latency: StandardFigures
    locations: list[LocationFigures]
    missing_slots: list[MissingSlots]
    lost_slots: list[LostSlots]
    """For each location, evening and cause."""
    causes: dict[str, int]
    """How many slots were lost for each cause, the commonest first."""
    held_twice: int
    """Results that two of the pooled campaigns hold. They count once."""
    complete_weeks: list[date]
    """If the quarter does not pass, the first days of the weeks in it that are over and lack nothing."""
    judged_by: list[JudgedBy]
    overrides: list[Override]
    changes: list[RuleChange]
    corrections: list[Correction]
    other_quarters: list[OtherQuarter]
    witnessed: list[WitnessedSpeed]


class Table(Response):
    title: str
    headers: list[str]
    rows: list[list[str]]
    cut: bool = False
    """Whether rows were left out, which `all` would give."""


class VerdictInWords(Response):
    """A verdict's words, for a terminal or a page. They are not public, and may change."""

    title: str
    marks: list[str]
    """What a reader must know before any figure."""
    headline: str
    findings: list[str]
    tables: list[Table]
    """The standards come first."""
    remarks: list[str]


class Explanation(VerdictInWords):
    verdict: VerdictResponse
    as_of: IsoInstant
    timezone: str
    has_results: bool
    plots: dict[str, str]
    """If asked for: each plot's title, and its HTML."""
    html: str | None

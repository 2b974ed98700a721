"""What a carrier filed for a quarter, and the record of its exports and certifications."""

from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from fcc_models.api.base import IsoInstant, Ok, Reason, Response, Warned
from fcc_models.api.selection import QuarterText, Selection
from fcc_models.fields import Day, Id, Strict
from fcc_models.notices import BadValue
from fcc_models.verdict import Outcome

FilingState = Literal["exported", "certified", "attested"]
FilingEvent = Literal["exported", "exported_not_for_filing", "certified", "uncertified", "attested"]
# What stored a filing. Only the files of an `export` are known to be those that USAC was given.
Origin = Literal["export", "certification", "rebuilt"]
FilingId = Annotated[int, Field(ge=1, lt=2**63)]


class ExportedFile(Response):
    rows: int
    sha256: str


class FilingRequest(Selection):
    quarter: QuarterText


class CertifyRequest(FilingRequest):
    filing: FilingId | None = None
    """By default, the latest."""
    on: Day | None = None
    """When it was certified in the portal. By default, today."""
    confirmation: Id | None = None
    """The portal's confirmation, such as its number."""
    reason: Reason | None = None


def _not_blank(text: str) -> str:
    if not text.strip():
        raise BadValue("missing")
    return text.strip()


class ReasonedFilingRequest(FilingRequest):
    reason: Annotated[Reason, AfterValidator(_not_blank)]


class StoredFilesRequest(Strict):
    filing: FilingId


class Certified(Ok, Warned):
    obligation: str
    """In words, such as "411001, 25/3 fcc"."""
    campaigns: list[str]
    quarter: str
    filing: FilingState | None
    filing_id: int | None


class FiledFigures(Response):
    """A filing's verdict, as it was when the filing was stored."""

    filing_id: int
    origin: Origin
    """`export`; `certification` if no export was on record; or `rebuilt` by an upgrade, from later data."""
    campaigns: list[str]
    week: date | None
    """The first day, if only one week of the quarter was filed."""
    results_left_out: int
    """The quarter's results outside that week."""
    outcome: Outcome
    compliance: float | None
    level: str | None
    withheld_percent: int | float | None


class FilingRecord(Response):
    campaign: str
    quarter: str
    event: FilingEvent
    at: IsoInstant
    actor: str
    files: dict[str, ExportedFile] | None
    results: int | None
    """How many results the campaign had in the quarter, when it was exported."""
    reason: str | None
    certified_on: date | None
    confirmation: str | None
    filing_id: int | None
    """Null for an attestation, a part of an obligation, or an export that is not for filing."""
    week: date | None = None
    outcome: Outcome | None = None
    compliance: float | None = None
    filed: FiledFigures | None = None
    """All of the filing's figures."""

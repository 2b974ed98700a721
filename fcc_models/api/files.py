"""Requests and responses of the services that take or give files: export, archive and inspecting a sample."""

from dataclasses import dataclass
from typing import IO, Any, Literal

from pydantic import Field, InstanceOf, computed_field
from pydantic.json_schema import SkipJsonSchema

from fcc_models.api.base import Ok, Reason, Response, Warned
from fcc_models.api.filings import ExportedFile
from fcc_models.api.selection import PeriodSelection
from fcc_models.fields import Strict, ZoneName
from fcc_models.notices import Notice


@dataclass(frozen=True)
class NamedFile:
    """An open binary file that can seek, and the name that messages call it by. Its opener closes it."""

    name: str
    stream: IO[bytes]


File = InstanceOf[NamedFile]
SampleWhere = dict[str, str | int]  # The value that a row must have, by column header.


class ExportRequest(PeriodSelection):
    incomplete: bool = False
    """Export even if the week is not whole."""
    not_for_filing: bool = False
    """Export even simulated or practice results."""
    reason: Reason | None = None


class Manifest(Response):
    """What manifest.json holds: how an export came about."""

    quarter: str
    revisions: dict[str, list[int]]
    """By campaign, the revisions that have results."""
    version: str
    file_by: str
    files: dict[str, ExportedFile]
    verdict: dict[str, Any]


class ExportResponse(Manifest, Ok):
    filing_id: int | None
    """Null for a part of an obligation, or an export that is not for filing."""
    campaigns: SkipJsonSchema[list[str]] = Field(exclude=True)  # For the audit trail.
    # The three files, each at its start. They are temporary: closing one deletes it.
    contents: SkipJsonSchema[list[File]] = Field(exclude=True)
    # Sentences for a person: how the quarter stands, and what to do with the files.
    summary: SkipJsonSchema[list[str]] = Field(exclude=True)
    next_steps: SkipJsonSchema[list[str]] = Field(exclude=True)


class ArchiveRequest(Strict):
    file: File
    """The definition, as TOML."""
    sample: File | None = None
    """The file that the definition's `sample` names."""
    speed: File
    latency: File
    assume_timezone: ZoneName | None = None
    """Of times that have no UTC offset."""


class ArchiveResponse(Ok):
    state: Literal["ARCHIVED"] = "ARCHIVED"
    campaign: str
    locations: int
    results: int
    repeats: int
    """Rows left out because they repeat another."""


class InspectSampleRequest(Strict):
    sample: File
    sample_where: SampleWhere = Field(default_factory=dict)


class RowFault(Response):
    """What is wrong with one row of a file."""

    row: int
    """Numbered as in a spreadsheet."""
    column: str | None
    """Its header as the file spells it. None if the whole row is at fault."""
    cause_detail: Notice

    @computed_field  # type: ignore[prop-decorator]
    @property
    def cause(self) -> str:
        return self.cause_detail.words()


class SampleColumn(Response):
    header: str
    """As the file spells it."""
    read_as: str | None
    """Our name for the column. None if it is ignored."""


class SampleLocation(Response):
    row: int
    location_id: str
    subscriber_id: str
    device: str | None = None
    """Null if the row names none."""
    acs: str | None = None
    """The ACS that has the device, if that is not the campaign's."""
    advertised_download_mbps: float | None = None
    advertised_upload_mbps: float | None = None
    replaces: str | None = None


class SampleGroup(Response):
    """The locations that share a study area, tier and time zone, and so can be one campaign.

    Each of the three is the file's own text, or None where the file does not say.
    """

    study_area: str | None
    tier: str | None
    timezone: str | None
    download_mbps: float | None
    """From a tier such as 25/3."""
    upload_mbps: float | None
    sample_where: SampleWhere
    """Selects exactly this group."""
    locations: list[SampleLocation]


class InspectSampleResponse(Ok, Warned):
    header_row: int
    columns: list[SampleColumn]
    faults: list[RowFault]
    more_faults: bool
    """Reading stopped at the limit of faults, so later rows were not looked at."""
    groups: list[SampleGroup]
    """Of the rows without a fault."""

"""USAC's sample, with the carrier's column of devices. Names and addresses never leave this module."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fcc_models.api.files import NamedFile, RowFault, SampleColumn, SampleGroup, SampleLocation, SampleWhere
from fcc_models.definition import MAX_LOCATIONS
from fcc_models.fields import tier_text
from fcc_models.notices import Notice, few, notice
from fcc_models.refusal import Refusal
from fcc_models.us_zones import guess_zone
from fcc_workers.files import cells
from fcc_workers.files.columns import MAX_COLUMNS, Column, normalize
from fcc_workers.files.sheet import MAX_FAULTS, CellError, Sheet, open_sheet

MAX_BYTES = 20_000_000
MAX_ROWS = 100_000  # Including those that `sample_where` leaves out.
MAX_FILTERS = 10  # Columns in `sample_where`.

_UNIT = "(in)?(?P<unit>[kmg])(bps|bits?)"
_ADVERTISED = f"(subscriber)?advertised(speed)?{{}}(load|stream)?(speed)?({_UNIT})?"
LOCATION = Column("HUBB Location ID", "(hubb|fabric|bsl)?locationid|hubbid")
SUBSCRIBER = Column("Subscriber ID")
_DEVICE = Column(
    "Device",
    "(acs|cpe|router)?(device(id)?|(device)?serial(number|num|no)?|sn)|(cpe|router)id",
    if_missing=notice("add_device_column"),
)
_ACS = Column("ACS", "acs(name)?", required=False)
_DOWNLOAD = Column("Advertised Download Mbps", _ADVERTISED.format("(down|dl)"), required=False)
_UPLOAD = Column("Advertised Upload Mbps", _ADVERTISED.format("(up|ul)"), required=False)
_REPLACES = Column("Replaces", "replaces((hubb)?location(id)?)?", required=False)

# These only sort the rows into groups, and are never stored.
_STUDY_AREA = Column(
    "Study Area", "sac(code)?|studyarea(code|id|number)?(sac)?", required=False, unique=False
)
_TIER = Column("Speed Tier", "(speed|service|performance)?tier(mbps)?", required=False, unique=False)
_TIME_ZONE = Column("Time Zone", "timezone|tz", required=False, unique=False)
_GROUPING = (_STUDY_AREA, _TIER, _TIME_ZONE)


@dataclass
class SampleFile:
    name: str
    header_row: int
    columns: list[SampleColumn]
    groups: list[SampleGroup]
    faults: list[RowFault]
    unassigned_rows: list[int]  # Left out because a cell that `sample_where` asks about is empty.

    @property
    def tiers(self) -> set[str]:
        """The tiers that the rows name as speeds, such as 25/3."""
        speeds = ((group.download_mbps, group.upload_mbps) for group in self.groups)
        return {tier_text(download, upload) for download, upload in speeds if download and upload}

    def locations(self) -> list[dict[str, Any]]:
        """Return the locations as a definition lists them, in the file's order."""
        found = sorted((each for group in self.groups for each in group.locations), key=lambda each: each.row)
        return [location.model_dump(exclude={"row"}, exclude_none=True) for location in found]


def read_sample(
    file: NamedFile,
    where: SampleWhere | None = None,
    *,
    devices: bool = True,
    max_faults: int = MAX_FAULTS,
    splitting: bool = False,
    replaceable: Collection[str] | None = None,
) -> SampleFile:
    """Read the rows that have the values in `where`. Bad rows are returned as faults, not refused.

    With `splitting`, each group is to become a campaign, so a cell that would start a stray group is a fault.
    `replaceable` holds the ids that the column Replaces may name, if the campaign is known.
    """
    known = [LOCATION, SUBSCRIBER, _DOWNLOAD, _UPLOAD, _REPLACES, *_GROUPING]
    if devices:
        known[2:2] = [_DEVICE, _ACS]
    if where and len(where) > MAX_FILTERS:
        raise Refusal("too_many_filters", field="sample_where", limit=MAX_FILTERS)
    wanted = {_filter_column(header, known): str(value) for header, value in (where or {}).items()}
    reader = _RowReader(wanted, replaceable)
    with open_sheet(file, [*known, *wanted], MAX_BYTES) as sheet:
        for rows, count in enumerate(sheet.read(reader.read, max_faults), 1):
            if rows > MAX_ROWS:
                raise Refusal("too_many_sample_rows", file=file.name, limit=MAX_ROWS)
            if count > MAX_LOCATIONS:
                raise Refusal("too_many_locations", file=file.name, limit=MAX_LOCATIONS)
    if splitting:
        for cause, column, row in reader.stray_cells():
            sheet.add_fault(cause, column, row)
        sheet.faults = sorted(sheet.faults, key=lambda fault: fault.row)[:max_faults]
    if not reader.groups and not sheet.faults:
        raise reader.why_empty(file.name)
    read_as = {at: column.title for column, at in sheet.header.positions.items() if column in known}
    columns = [
        SampleColumn(header=header.strip(), read_as=read_as.get(position))
        for position, header in enumerate(sheet.header.cells[:MAX_COLUMNS])
        if header.strip()
    ]
    groups = list(reader.groups.values())
    return SampleFile(file.name, sheet.header.row, columns, groups, sheet.faults, reader.unassigned_rows)


def _filter_column(header: str, known: list[Column]) -> Column:
    """Make the column for a key of `sample_where`. The key SAC also finds a column headed Study Area."""
    same = next((column for column in known if column.matches(header)), None)
    return Column(header, same.pattern, unique=False) if same else Column(header)


@dataclass
class _RowReader:
    """Sorts the rows that `sample_where` keeps into groups of one study area, tier and time zone."""

    wanted: dict[Column, str]
    replaceable: Collection[str] | None
    groups: dict[tuple[str, ...], SampleGroup] = field(default_factory=dict)
    count: int = 0
    unassigned_rows: list[int] = field(default_factory=list)
    _rows_by_group: dict[tuple[str, ...], list[int]] = field(default_factory=dict)  # Bad rows too.
    _first_rows: dict[tuple[Column, str, str | None], int] = field(default_factory=dict)
    _filter_values: set[tuple[str, ...]] = field(default_factory=set)  # Found in the `wanted` columns.

    def read(self, sheet: Sheet) -> int:
        """Add the current row to its group if it is wanted, and return the number of locations so far."""
        if self._is_wanted(sheet):
            texts = tuple(sheet.text(column) for column in _GROUPING)
            self._rows_by_group.setdefault(texts, []).append(sheet.row)
            if not (location := self._location(sheet)):
                return self.count
            key = tuple(map(comparable, texts))
            if key not in self.groups:
                self.groups[key] = self._new_group(sheet)
            self.groups[key].locations.append(location)
            self.count += 1
        return self.count

    def stray_cells(self) -> Iterator[tuple[Notice, Column, int]]:
        """Find each study area, tier or time zone that is empty or not understood, where others are."""
        readers: dict[str, Callable[[str], object]] = {
            "": str,  # Any text may be a study area.
            "tier_not_understood": cells.tier,
            "zone_not_understood": guess_zone,
        }
        for at, (code, understand) in enumerate(readers.items()):
            stray = [texts for texts in self._rows_by_group if not understand(texts[at])]
            for texts in stray if len(stray) < len(self._rows_by_group) else ():
                cause = notice(code, value=texts[at][:50]) if texts[at] else notice("empty_unlike_others")
                yield from ((cause, _GROUPING[at], row) for row in self._rows_by_group[texts])

    def why_empty(self, file: str) -> Refusal:
        if not self._filter_values:
            return Refusal("no_locations", file=file)
        asked = [
            notice("column_is", column=column.title, value=value) for column, value in self.wanted.items()
        ]
        present = (notice("cells_together", cells=values) for values in sorted(self._filter_values))
        return Refusal("no_row_matches", file=file, asked=asked, present=few(present, 10))

    def _is_wanted(self, sheet: Sheet) -> bool:
        texts = {column: sheet.text(column) for column in self.wanted}
        self._filter_values.add(tuple(text[:50] for text in texts.values()))
        differing = [text for at, text in texts.items() if comparable(text) != comparable(self.wanted[at])]
        if differing and not any(differing):
            self.unassigned_rows.append(sheet.row)
        return not differing

    def _location(self, sheet: Sheet) -> SampleLocation | None:
        """Read the current row, or record a fault for each of its bad cells."""
        found: dict[str, Any] = {}
        readers: dict[str, Callable[[], object]] = {
            "location_id": lambda: self._unique(sheet, LOCATION, sheet.get(LOCATION, cells.filed_id)),
            "subscriber_id": lambda: sheet.get(SUBSCRIBER, cells.filed_id),
            "acs": lambda: sheet.get(_ACS, cells.optional_name),
            "device": lambda: self._device(sheet, found.get("acs")),
            "advertised_download_mbps": lambda: _speed(sheet, _DOWNLOAD),
            "advertised_upload_mbps": lambda: _speed(sheet, _UPLOAD),
            "replaces": lambda: self._replaces(sheet),
        }
        for key, read in readers.items():
            try:
                found[key] = read()
            except CellError as error:
                sheet.add_fault(error.cause, error.column)
        return SampleLocation(row=sheet.row, **found) if len(found) == len(readers) else None

    def _replaces(self, sheet: Sheet) -> str | None:
        replaced = sheet.get(_REPLACES, cells.optional_filed_id)
        if replaced and self.replaceable is not None and replaced not in self.replaceable:
            raise CellError(_REPLACES, notice("nothing_to_replace", value=replaced))
        return replaced

    def _device(self, sheet: Sheet, acs: str | None) -> str | None:
        device = sheet.get(_DEVICE, cells.device)
        return device and self._unique(sheet, _DEVICE, device, acs)

    def _unique(self, sheet: Sheet, column: Column, value: str, acs: str | None = None) -> str:
        """Refuse a value that an earlier row has. The same serial number in another ACS is another device."""
        first = self._first_rows.setdefault((column, value, acs), sheet.row)
        if first != sheet.row:
            raise CellError(column, notice("duplicate_cell", value=value, first=first))
        return value

    def _new_group(self, sheet: Sheet) -> SampleGroup:
        where = {column.title: value for column, value in self.wanted.items()}
        where |= {sheet.title(each): sheet.text(each) for each in _GROUPING if each in sheet.header.positions}
        download, upload = cells.tier(sheet.text(_TIER)) or (None, None)
        return SampleGroup(
            study_area=sheet.text(_STUDY_AREA) or None,
            tier=sheet.text(_TIER) or None,
            timezone=sheet.text(_TIME_ZONE) or None,
            download_mbps=download,
            upload_mbps=upload,
            sample_where=dict(where),
            locations=[],
        )


def _speed(sheet: Sheet, column: Column) -> float | None:
    """Read an advertised speed in Mbit/s. A cell with no unit has that of its header."""
    header = re.fullmatch(column.pattern, normalize(sheet.title(column)))
    return sheet.get_decimal(column, partial(cells.mbps, default_unit=(header and header["unit"]) or "m"))


def comparable(text: str) -> str:
    """Spell a value without the differences that people do not mean, such as letter case and spaces."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")

"""The rows of an xlsx workbook, with each cell as the text that a spreadsheet shows.

This uses openpyxl's reader and sheet parser directly. Its public rows are padded to their last cell, which
may be 16,384 columns away, and do not tell an empty cell from a formula with no saved value.
"""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import time
from typing import Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from fcc_models.api.files import NamedFile
from fcc_models.notices import BadValue, notice
from fcc_models.refusal import Refusal
from fcc_workers.files.cells import Rows, UnreadableCell
from fcc_workers.files.columns import MAX_COLUMNS
from fcc_workers.files.number_format import show_number, show_text
from fcc_workers.files.xlsx_package import Package

_MAX_CELL = 4000  # Characters. A workbook can repeat one huge text in every cell at no cost in size.
_TOO_LONG = UnreadableCell(notice("cell_too_long", limit=_MAX_CELL))
_UNSAVED = UnreadableCell(notice("unsaved_formula"))
_MERGED = UnreadableCell(notice("merged_across"))


def visible_sheets(file: NamedFile) -> list[Rows]:
    with _refusing_damage(file), warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles.
        reader: Any = _WorkbookReader(file.stream, keep_links=False)
        reader.archive = Package(file)
        reader.read()
        return [_rows(file, reader, part) for part in reader.visible_parts()]


@contextmanager
def _refusing_damage(file: NamedFile) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # A damaged file surfaces as whatever zipfile, XML or openpyxl stumbled on.
        raise Refusal("damaged_workbook", file=file.name, cause=str(error)[:200]) from None


class _WorkbookReader(ExcelReader):
    def read(self) -> None:
        """Read only what the cells' text depends on. openpyxl would also go through sheets for their size."""
        self.read_manifest()
        self.read_strings()
        self.read_workbook()
        book: Any = self.wb
        apply_stylesheet(self.archive, book)
        formats = BUILTIN_FORMATS | dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))
        self.number_formats = [formats.get(style.numFmtId, "General") for style in book._cell_styles]

    def visible_parts(self) -> Iterable[str]:
        """Name each visible worksheet's part once, however often the workbook lists it."""
        return dict.fromkeys(
            link.target
            for sheet, link in self.parser.find_sheets()
            if sheet.state == "visible" and link.target in self.valid_files and "chartsheet" not in link.Type
        )

    def read_strings(self) -> None:
        """Read the shared strings with their escapes intact. openpyxl undoes some, and leaves the others."""
        manifest: Any = self.package
        if part := manifest.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as source:
                for _, node in iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        text: Any = Text.from_tree(node)
                        self.shared_strings.append(text.content)
                        node.clear()


class _SheetParser(WorkSheetParser):
    def parse_row(self, row: Any) -> Any:
        self.row_dimensions.clear()  # openpyxl would keep the height and style of every row.
        while len(row) and not len(row[-1]):  # Formatting leaves empty cells to the right of the values.
            del row[-1]
        return super().parse_row(row)

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        # A formula whose saved value is empty text has the type "str".
        if cell["value"] is None and cell["data_type"] != "str" and element.find(FORMULA_TAG) is not None:
            cell["value"] = _UNSAVED
        return cell


def _rows(file: NamedFile, reader: Any, part: str) -> Rows:
    book, package = reader.wb, reader.archive
    with _refusing_damage(file), package.open(part) as source:
        parser = _SheetParser(source, reader.shared_strings, True, book.epoch, book._date_formats)
        merged = _MergedCells(package.merged_ranges[part])
        for number, parsed in parser.parse():
            cells = {
                cell["column"]: _text(cell["value"], reader.number_formats[cell["style_id"] or 0])
                for cell in parsed
                if cell["value"] is not None and cell["column"] <= MAX_COLUMNS
            }
            if cells:
                cells |= merged.covered_cells(number, cells)
                yield number, [cells.get(column, "") for column in range(1, max(cells) + 1)]


def _text(value: Any, number_format: str) -> str:
    if type(value) is str:
        return _TOO_LONG if len(value) > _MAX_CELL else show_text(unescape(value), number_format)
    if type(value) in (int, float):
        try:
            return show_number(value, number_format)
        except BadValue as error:
            return UnreadableCell(error.notice)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, time):
        return UnreadableCell(notice("cell_became_time", value=value))
    return _UNSAVED if value is _UNSAVED else str(value)


class _MergedCells:
    """A value merged down several rows holds for each of them. One merged across columns is ambiguous."""

    def __init__(self, ranges: list[str]) -> None:
        bounds: list[Any] = [range_boundaries(each) for each in ranges]
        self._ahead = sorted(bounds, key=lambda each: -each[1])  # The next to begin is last.
        self._begun: dict[int, tuple[int, str]] = {}  # By column: a range's last row, and its text there.

    def covered_cells(self, row: int, cells: dict[int, str]) -> dict[int, str]:
        """Return the text of this row's merged cells, by column. Rows must be given in order."""
        while self._ahead and self._ahead[-1][1] <= row:
            left, top, right, bottom = self._ahead.pop()
            if top == row and cells.get(left):
                self._begun |= dict.fromkeys(range(left, min(right, MAX_COLUMNS) + 1), (bottom, _MERGED))
                self._begun[left] = bottom, cells[left]
        return {column: text for column, (bottom, text) in self._begun.items() if row <= bottom}

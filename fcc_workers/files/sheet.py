"""Reads a table as people save it, as CSV or xlsx, and collects what is wrong with its rows."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from operator import itemgetter
from typing import TypeVar

from fcc_models.api.files import NamedFile, RowFault
from fcc_models.notices import BadValue, Notice, notice
from fcc_models.refusal import Refusal
from fcc_workers.files import csv_rows
from fcc_workers.files.cells import Rows, UnreadableCell
from fcc_workers.files.columns import Column, Header, find_header, no_header
from fcc_workers.files.text import check_size, open_text

MAX_FAULTS = 20  # In one refusal.
MAX_EMPTY_ROWS = 1_100_000  # A spreadsheet may save all of its 1,048,576 rows, however few are filled.
_POINT_OR_THOUSANDS = re.compile(r"([1-9]\d{0,2}\.\d{3})(?!\d)")
_DECIMAL_MARK = re.compile(r"\.|,(?!\d{3}(?!\d))")  # A comma before three digits may separate thousands.

T = TypeVar("T")


class CellError(ValueError):
    """What is wrong with the current row, and in which column."""

    def __init__(self, column: Column, cause: Notice) -> None:
        self.column, self.cause = column, cause


class Sheet:
    """The rows under a header. `read` steps through them, and `get` takes a cell of the current one."""

    def __init__(self, name: str, header: Header, rows: Rows, separator: str | None = None) -> None:
        self.name, self.header = name, header
        self.row = header.row
        self.faults: list[RowFault] = []
        self._rows, self._separator = rows, separator  # An xlsx has no separator.
        self._cells: list[str] = []
        self._decimal_marks: set[str] = set()  # As seen in clear numbers, such as 23.4 or 23,4.
        self._doubtful_numbers: list[RowFault] = []
        self._max_faults = MAX_FAULTS

    def read(self, parse: Callable[["Sheet"], T], max_faults: int = MAX_FAULTS) -> Iterator[T]:
        """Parse each row that is not empty. Bad rows go to `faults`, and `max_faults` end the reading."""
        self._max_faults = max_faults
        width, table, empty_rows = len(self.header.cells), self._table_columns(), 0
        needed = max(self.header.positions.values()) + 1
        for row, cells in self._rows:
            self.row = row
            if cells is None:
                self.add_fault(notice("stray_quotation_mark"))
            elif self._separator and "".join(cells[width:]).strip():
                self.add_fault(notice("more_cells_than_headers"))
            elif _is_empty(cells[table]) or cells == self.header.cells:  # Joined files repeat their header.
                if (empty_rows := empty_rows + 1) > MAX_EMPTY_ROWS:
                    raise Refusal("too_many_empty_rows", file=self.name, limit=MAX_EMPTY_ROWS)
            else:
                self._cells = cells + [""] * (needed - len(cells))
                try:
                    yield parse(self)
                except CellError as error:
                    self.add_fault(error.cause, error.column)
            if len(self.faults) >= max_faults:
                del self.faults[max_faults:]
                break
        # Spreadsheets that write decimal commas separate cells with semicolons, so those are evidence too.
        if "," in self._decimal_marks or (self._separator == ";" and "." not in self._decimal_marks):
            self.faults = sorted(self.faults + self._doubtful_numbers, key=lambda each: each.row)[:max_faults]

    def text(self, column: Column) -> str:
        """Return the current row's cell, or empty text if the file lacks this optional column."""
        position = self.header.positions.get(column)
        cell = "" if position is None else self._cells[position]
        if isinstance(cell, UnreadableCell):
            raise CellError(column, cell.cause)
        return cell.strip()

    def get(self, column: Column, parse: Callable[[str], T]) -> T:
        text = self.text(column)
        try:
            return parse(text)
        except ValueError as error:
            cause = error.notice if isinstance(error, BadValue) else notice("bad_value", cause=error)
            raise CellError(column, cause if text else notice("empty_cell")) from None

    def get_decimal(self, column: Column, parse: Callable[[str], T]) -> T:
        """Parse the current row's cell as a number that may have a fraction.

        1.250 is 1250 in a file that has decimal commas. Only the last row may show that it does, so such a
        number is parsed as it stands, and `read` reports it at the end.
        """
        value, text = self.get(column, parse), self.text(column)
        if doubtful := _POINT_OR_THOUSANDS.match(text):
            if len(self._doubtful_numbers) < self._max_faults:
                readings = [doubtful[1].replace(".", ""), doubtful[1].replace(".", ",")]
                cause = notice("point_in_doubt", value=doubtful[1], readings=readings)
                self._doubtful_numbers.append(
                    RowFault(row=self.row, column=self.title(column), cause_detail=cause)
                )
        elif mark := _DECIMAL_MARK.search(text):
            self._decimal_marks.add(mark[0])
        return value

    def cached(self, parse: Callable[["Sheet"], T], *columns: Column) -> Callable[[], T]:
        """Wrap a parser that reads only these columns, so that it runs once for rows that repeat them."""
        if not self._separator:  # An xlsx's unreadable cell would pass for an empty one.
            return partial(parse, self)
        pick = itemgetter(*(self.header.positions[each] for each in columns if each in self.header.positions))
        parse_once = lru_cache(maxsize=2**15)(lambda cells: parse(self))
        return lambda: parse_once(pick(self._cells))

    def title(self, column: Column) -> str:
        """Return the column's header as this file spells it."""
        position = self.header.positions.get(column)
        return column.title if position is None else self.header.cells[position].strip()

    def refuse_faults(self) -> None:
        refuse_faults([(self.name, fault) for fault in self.faults])

    def add_fault(self, cause: Notice, column: Column | None = None, row: int | None = None) -> None:
        """Record a fault, by default of the current row."""
        self.faults.append(
            RowFault(row=row or self.row, column=column and self.title(column), cause_detail=cause)
        )

    def _table_columns(self) -> slice:
        """Find the table's columns. Cells beyond a column with no header are taken as notes beside it."""
        used = self.header.positions.values()
        untitled = [n for n, title in enumerate([*self.header.cells, ""]) if not title.strip()]
        left = max((n + 1 for n in untitled if n < min(used)), default=0)
        return slice(left, min(n for n in untitled if n > max(used)))


def _is_empty(cells: list[str]) -> bool:
    return not "".join(cells).strip() and UnreadableCell not in map(type, cells)


def refuse_faults(faults: Sequence[tuple[str, RowFault]]) -> None:
    """Refuse with one line for each fault, if there are any. Each comes with its file's name."""
    rows = [
        notice("bad_cell", file=name, row=fault.row, column=fault.column, cause=fault.cause_detail)
        if fault.column
        else notice("bad_row", file=name, row=fault.row, cause=fault.cause_detail)
        for name, fault in faults[:MAX_FAULTS]
    ]
    if len(rows) == MAX_FAULTS:
        rows.append(notice("more_bad_rows", shown=MAX_FAULTS))
    if rows:
        raise Refusal("bad_rows", rows=rows)


@contextmanager
def open_sheet(file: NamedFile, columns: Sequence[Column], max_bytes: int) -> Iterator[Sheet]:
    """Open the one sheet, or use the one separator, that gives a header with all the required columns."""
    check_size(file, max_bytes)
    signature = file.stream.read(4)
    if not signature:
        raise Refusal("empty_file", file=file.name)
    if signature == b"\xd0\xcf\x11\xe0":
        raise Refusal("old_or_locked_workbook", file=file.name)
    if signature == b"PK\x03\x04":
        yield _xlsx_sheet(file, columns)
        return
    with open_text(file) as text:
        headers = []
        for separator in csv_rows.SEPARATORS:
            rows = csv_rows.rows(file.name, text, separator)
            headers.append(find_header(file.name, rows, columns))
            if not headers[-1].missing:
                yield Sheet(file.name, headers[-1], rows, separator)
                return
        raise no_header(file.name, headers)


def _xlsx_sheet(file: NamedFile, columns: Sequence[Column]) -> Sheet:
    from fcc_workers.files.xlsx_rows import visible_sheets  # openpyxl is slow to import.

    sheets = [Sheet(file.name, find_header(file.name, rows, columns), rows) for rows in visible_sheets(file)]
    usable = [sheet for sheet in sheets if not sheet.header.missing]
    if len(usable) > 1:
        raise Refusal("several_sheets", file=file.name)
    if not usable:
        raise no_header(file.name, [sheet.header for sheet in sheets])
    return usable[0]

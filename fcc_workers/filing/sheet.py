"""Reads a table as people save it, as CSV or xlsx, and finds its columns by name."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple, TextIO, TypeVar

from charset_normalizer import from_bytes

from fcc_models.refusal import Refusal
from fcc_workers.filing import workbook

MAX_FAULTS = 20
HEADER_WITHIN = 50  # Rows.
_LINE = 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

T = TypeVar("T")
Rows = Iterator[tuple[int, list[str] | None]]  # Numbered as in a spreadsheet. None if it cannot be split.


class Column(NamedTuple):
    title: str
    # Matches a header in lower case, with nothing but its letters and digits. By default, the title's.
    pattern: str = ""
    required: bool = True

    def matches(self, header: str) -> bool:
        return bool(re.fullmatch(self.pattern or _bare(self.title), _bare(header)))


class Fault(ValueError):
    """What is wrong with a row, and in which column."""

    def __init__(self, column: Column, cause: str) -> None:
        super().__init__(cause)
        self.column = column


@dataclass
class Sheet:
    path: Path
    headers: list[str]
    places: Mapping[Column, int]
    rows: Rows
    row: int = 0  # The one being read.
    cells: list[str] = field(default_factory=list)

    def get(self, column: Column, read: Callable[[str], T]) -> T:
        try:
            return read(self.text(column))
        except ValueError as error:
            raise Fault(column, str(error) if self.text(column) else "missing") from None

    def text(self, column: Column) -> str:
        place = self.places.get(column)
        return "" if place is None else self.cells[place].strip()

    def read(self, parse: Callable[["Sheet"], T]) -> Iterator[T]:
        """Each row that is not empty. Ends by refusing the file if any had a fault."""
        faults, width = list[str](), len(self.headers)
        for row, cells in self.rows:
            if cells is None:
                faults.append(f"row {row}: a quotation mark is left open, or stands inside a cell")
            elif "".join(cells[width:]).strip():
                faults.append(f"row {row}: more cells than headers: is a separator not in quotes?")
            elif "".join(cells).strip() and cells != self.headers:  # Joined files repeat their header.
                self.row, self.cells = row, cells + [""] * (width - len(cells))
                try:
                    yield parse(self)
                except Fault as fault:
                    faults.append(f"row {row}, column {self.title(fault.column)}: {fault}")
            if len(faults) == MAX_FAULTS:
                break
        refuse([f"{self.path}, {fault}" for fault in faults])

    def title(self, column: Column) -> str:
        return self.headers[self.places[column]].strip() if column in self.places else column.title


def refuse(faults: Sequence[str]) -> None:
    if faults:
        more = [f"These are the first {MAX_FAULTS}; there may be more."] * (len(faults) == MAX_FAULTS)
        raise Refusal("invalid", "\n".join([*faults, *more]))


def check_size(path: Path, max_bytes: int) -> None:
    if path.stat().st_size > max_bytes:
        raise Refusal("invalid", f"{path}: larger than the limit of {max_bytes // 10**6:,} MB")
    if not path.is_file():  # A pipe has no size, and can be read only once.
        raise Refusal("invalid", f"{path}: not a regular file")


@contextmanager
def open_sheet(path: Path, columns: Sequence[Column], max_bytes: int) -> Iterator[Sheet]:
    check_size(path, max_bytes)
    with ExitStack() as stack:
        readings: Iterable[Rows]
        if workbook.is_workbook(path):
            readings = stack.enter_context(workbook.sheets(path))
        else:
            readings = _as_text(path, stack)
        yield _find(path, readings, columns)


def _find(path: Path, readings: Iterable[Rows], columns: Sequence[Column]) -> Sheet:
    """The one sheet, or the one separator, that gives a row with all the required headers."""
    found, nearest = [], [column for column in columns if column.required]
    for rows in readings:
        for number, cells in islice(rows, HEADER_WITHIN):
            if not cells:
                continue
            places = {
                column: [n for n, cell in enumerate(cells) if column.matches(cell)] for column in columns
            }
            lacking = [column for column in columns if column.required and not places[column]]
            nearest = min(nearest, lacking, key=len)
            if lacking:
                continue
            for column, several in places.items():
                if several[1:]:
                    names = " and ".join(repr(cells[n]) for n in several)
                    cause = f"{names} could both be {column.title}: rename or remove one"
                    raise Refusal("invalid", f"{path}, row {number}: {cause}")
            found.append(Sheet(path, cells, {column: at[0] for column, at in places.items() if at}, rows))
            break
    if found[1:]:
        raise Refusal("invalid", f"{path}: several sheets have these columns: keep one, or hide the others")
    if not found:
        names = ", ".join(column.title for column in nearest)
        raise Refusal(
            "invalid", f"{path}: no header in the first {HEADER_WITHIN} rows has the column {names}"
        )
    return found[0]


def _as_text(path: Path, stack: ExitStack) -> list[Rows]:
    """The file read with each separator in turn."""
    with path.open("rb") as file:
        # Only what is not plain ASCII tells encodings apart, and it may lie far down a large file.
        lines = iter(partial(file.readline, _LINE), b"")
        telling = b"".join(islice((line for line in lines if not line.isascii() or b"\0" in line), 100))
    padded = telling + b"\n" * (len(telling) % 2)  # A line of UTF-16 may end in the middle of a character.
    matches = from_bytes(padded, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    # Not the library's best guess, which goes by how much the text looks like a language. Ids do not.
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise Refusal("invalid", f"{path}: neither xlsx nor text in UTF-8, UTF-16 or Windows-1252")
    encoding = "utf-8-sig" if match.encoding == "utf_8" else match.encoding
    files = [stack.enter_context(path.open(encoding=encoding, newline="")) for _ in range(4)]
    return [_rows(path, file, separator) for file, separator in zip(files, ",;\t|", strict=True)]


def _rows(path: Path, file: TextIO, separator: str) -> Rows:
    lines = iter(partial(file.readline, _LINE), "")
    # Strict, or a stray quotation mark would swallow the rows after it without a word.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    for number in count(1):
        try:
            yield number, next(reader)
        except csv.Error:
            yield number, None
        except StopIteration:
            return
        except UnicodeError:
            raise Refusal("invalid", f"{path}: from about row {number} on, not {file.encoding}") from None


def _bare(header: str) -> str:
    return re.sub(r"[^a-z0-9]", "", header[:200].lower())

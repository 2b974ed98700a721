"""An xlsx workbook's cells as text."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from fcc_models.refusal import Refusal

MAX_UNPACKED = 50_000_000
_EXCEL_ROWS, _COLUMNS = 2**20, 256
_EXCEL_DIGITS = 15


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise Refusal("invalid", f"{path}: an old or password-protected Excel file: save it as xlsx or CSV")
    return start == b"PK\x03\x04"


@contextmanager
def sheets(path: Path) -> Iterator[list[Iterator[tuple[int, list[str]]]]]:
    """The numbered rows of each visible sheet."""
    from openpyxl import load_workbook  # Slow to import, and only needed here.

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # Of styles that we do not read.
        with _readable(path):
            # zipfile unpacks no more than these sizes, even if they lie.
            if sum(member.file_size for member in ZipFile(file).infolist()) > MAX_UNPACKED:
                raise Refusal("invalid", f"{path}: unpacks to more than {MAX_UNPACKED // 10**6} MB")
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        yield [_rows(path, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # A damaged file surfaces as whatever zipfile, XML or openpyxl stumbled on.
        raise Refusal("invalid", f"{path}: not a readable xlsx file: {error}") from None


def _rows(path: Path, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some programs state too few rows.
    with _readable(path):
        for number, cells in enumerate(islice(sheet.iter_rows(), _EXCEL_ROWS), 1):
            if cells:
                yield number, [_text(cell) for cell in cells[:_COLUMNS]]


def _text(cell: Any) -> str:
    value = cell.value
    if type(value) not in (int, float):
        return "" if value is None else str(value)
    if not abs(value) < 10**_EXCEL_DIGITS:
        return f"{value:.5E}"  # Its last digits are gone. Spelt as Excel shows it, it is refused as damaged.
    if value != int(value):
        return str(value)
    # A format such as 0000000 shows leading zeros, and what the user sees is the id.
    return str(int(value)).zfill(len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0)

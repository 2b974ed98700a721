"""Finds a table's header row, and its columns by their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from fcc_models.notices import Notice
from fcc_models.refusal import Refusal
from fcc_workers.files.cells import Rows

HEADER_WITHIN = 50  # Rows.
MAX_COLUMNS = 256  # Cells further right are not read.


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    pattern: str = ""  # Matches the header as `normalize` spells it. By default, only the title does.
    required: bool = True
    unique: bool = True  # If two headers match, the file is refused. If False, the first is read.
    if_missing: Notice | None = None  # What to tell the user when a header lacks it.

    def matches(self, header: str) -> bool:
        name = normalize(header)
        return bool(name and re.fullmatch(self.pattern or normalize(self.title), name))


class Header(NamedTuple):
    row: int
    cells: list[str]
    positions: dict[Column, int]  # Of the columns that were found, from 0.
    missing: list[Column]  # The required columns that were not found.


def normalize(header: str) -> str:
    """Spell a header in lower case, with nothing but its letters and digits."""
    return re.sub(r"[^a-z0-9]", "", header[:200].lower())


def find_header(name: str, rows: Rows, columns: Sequence[Column]) -> Header:
    """Read up to the first row that has every required column. If none does, return the closest."""
    closest = Header(0, [], {}, [column for column in columns if column.required])
    for number, cells in islice(rows, HEADER_WITHIN):
        cells = cells or []
        titles = [(position, cell) for position, cell in enumerate(cells[:MAX_COLUMNS]) if cell]
        matches = {column: [at for at, title in titles if column.matches(title)] for column in columns}
        missing = [column for column in columns if column.required and not matches[column]]
        if len(missing) < len(closest.missing):
            closest = Header(number, cells, {column: at[0] for column, at in matches.items() if at}, missing)
        if missing:
            continue
        for column, positions in matches.items():
            if column.unique and len(positions) > 1:
                headers = [cells[n][:100] for n in positions[:5]]
                raise Refusal("column_twice", file=name, row=number, headers=headers, column=column.title)
        break
    return closest


def no_header(name: str, candidates: Sequence[Header]) -> Refusal:
    """Say what the closest header lacks. There is a candidate for each sheet, or for each separator."""
    if not candidates:
        return Refusal("no_visible_sheet", file=name)
    closest = min(candidates, key=lambda header: len(header.missing))
    missing = [column.title for column in closest.missing]
    values: dict[str, Any] = {"file": name, "columns": missing, "count": len(missing)}
    if not closest.positions:
        return Refusal("no_header", rows=HEADER_WITHIN, **values)
    if advice := [column.if_missing for column in closest.missing if column.if_missing]:
        return Refusal("header_lacks_with_advice", row=closest.row, advice=advice[0], **values)
    return Refusal("header_lacks", row=closest.row, **values)

"""The rows of a CSV file."""

import csv
from collections.abc import Iterator
from itertools import count
from typing import TextIO

from fcc_models.refusal import Refusal
from fcc_workers.files.cells import Rows

SEPARATORS = ",;\t|"
MAX_ROW_CHARACTERS = 1_000_000


def rows(name: str, text: TextIO, separator: str) -> Rows:
    """Read from the start of the text. That ends any earlier reading of it."""
    room = MAX_ROW_CHARACTERS

    def lines() -> Iterator[str]:
        """Feed the reader. A quoted cell may hold line breaks, so one row may take many lines."""
        nonlocal room
        while line := text.readline(room + 1):
            if (room := room - len(line)) < 0:
                raise Refusal("row_too_long", file=name, row=number, limit=MAX_ROW_CHARACTERS)
            yield line

    text.seek(0)
    # Strict, or a stray quotation mark would swallow the rows after it without a word.
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    for number in count(1):
        room = MAX_ROW_CHARACTERS
        try:
            yield number, next(reader)
        except csv.Error:
            yield number, None
        except StopIteration:
            return

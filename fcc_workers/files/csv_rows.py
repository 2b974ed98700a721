"""The rows of a CSV file, in whichever of the usual encodings it was saved."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import TextIOWrapper
from itertools import count, islice
from typing import TextIO

from fcc_models.api.files import NamedFile
from fcc_models.refusal import Refusal
from fcc_workers.files.cells import Rows

SEPARATORS = ",;\t|"
_MAX_LINE = 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def open_text(file: NamedFile) -> Iterator[TextIO]:
    """Decode the file, and leave its stream open afterwards."""
    text = TextIOWrapper(file.stream, _encoding(file), newline="")
    try:
        yield text
    finally:
        text.detach()


def rows(name: str, text: TextIO, separator: str) -> Rows:
    """Read from the start of the text. That ends any earlier reading of it."""
    text.seek(0)
    lines = iter(partial(text.readline, _MAX_LINE), "")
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
            raise Refusal("encoding_changes", file=name, row=number, encoding=text.encoding) from None


def _encoding(file: NamedFile) -> str:
    from charset_normalizer import from_bytes  # Slow to import, and most commands do not need it.

    # Only what is not plain ASCII tells encodings apart, and it may lie far down a large file.
    file.stream.seek(0)
    lines = iter(partial(file.stream.readline, _MAX_LINE), b"")
    evidence = b"".join(islice((line for line in lines if not line.isascii() or b"\0" in line), 100))
    evidence += b"\n" * (len(evidence) % 2)  # A line of UTF-16 may end in the middle of a character.
    matches = from_bytes(evidence, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    # Not the library's best guess, which goes by how much the text looks like a language. Ids do not.
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise Refusal("not_text", file=file.name)
    return "utf-8-sig" if match.encoding == "utf_8" else match.encoding

"""A user's file as text, and the check of its size."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import SEEK_END, TextIOWrapper
from typing import TextIO

import chardet

from fcc_models.api.files import NamedFile
from fcc_models.refusal import Refusal

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
_EXAMINED_BYTES = 100_000_000  # All of any usual file. Its only accented letter may be in its last row.


def check_size(file: NamedFile, max_bytes: int) -> None:
    """Refuse a file that is too large, and go to its start."""
    if not file.stream.seekable():  # A pipe has no size, and can be read only once.
        raise Refusal("not_a_regular_file", file=file.name)
    if file.stream.seek(0, SEEK_END) > max_bytes:
        raise Refusal("file_too_large", file=file.name, megabytes=max_bytes // 10**6)
    file.stream.seek(0)


@contextmanager
def open_text(file: NamedFile) -> Iterator[TextIO]:
    """Decode the file from its start, with any system's line ends. Its stream stays open afterwards."""
    file.stream.seek(0)
    encoding = chardet.detect(
        file.stream.read(_EXAMINED_BYTES),
        max_bytes=_EXAMINED_BYTES,
        include_encodings=_ENCODINGS,
        no_match_encoding=None,
        prefer_superset=False,
    )["encoding"]
    if not encoding:
        raise Refusal("not_text", file=file.name)
    file.stream.seek(0)
    text = TextIOWrapper(file.stream, encoding)
    try:
        yield text
    except UnicodeError:
        raise Refusal("not_text", file=file.name) from None
    finally:
        text.detach()

"""Reads a user's TOML file, once it is known to be within what tomllib can read quickly.

tomllib needs about a kilobyte for each table, and for a dotted key the square of its length. So the limits
are checked on the file's outline: its text without strings and comments.
"""

import re
import tomllib
import unicodedata
from typing import Any

from fcc_models.api.files import NamedFile
from fcc_models.refusal import Refusal
from fcc_workers.files.text import check_size, open_text

# A definition with 10,000 locations and all their keys has about 2 MB, 40,000 openings and 170,000 entries.
MAX_BYTES = 5_000_000
_MAX_OPENINGS = 100_000  # Brackets, braces and dots, each of which may open a table or an array.
_MAX_ENTRIES = 400_000  # Lines, commas and equals signs.
_MAX_KEY_PARTS = 10
_MAX_WORD = 500  # Characters in a key or number that has no quotation marks.

# A closing quotation mark is optional here, so that an unclosed string is passed over only once.
_STRING_OR_COMMENT = re.compile(
    r"""  "{3} (?: [^"\\] | \\. | "(?!"") )*+ "{0,5}  |  " (?: [^"\\\n] | \\. )*+ "?
       |  '{3} (?: [^'] | '(?!'') )*+ '{0,5}          |  ' [^'\n]*+ '?
       |  \# [^\n]*+""",
    re.X | re.S,
)
_LONG_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{_MAX_KEY_PARTS}}}")
_FROM_A_WORD_PROCESSOR = re.compile("[\u00a0\u2018\u2019\u201c\u201d]")  # A no-break space, curly quotes.
_LONG_WORD = re.compile(rf"\b\w{{{_MAX_WORD + 1}}}")


def read_toml(file: NamedFile) -> dict[str, Any]:
    check_size(file, MAX_BYTES)
    if not (signature := file.stream.read(4)):
        raise Refusal("empty_file", file=file.name)
    if signature == b"PK\x03\x04":
        raise Refusal("workbook_as_definition", file=file.name)
    with open_text(file) as opened:
        text = opened.read()
    outline = _STRING_OR_COMMENT.sub("", text)
    _check_outline(file.name, outline)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise Refusal("toml_too_deep", file=file.name) from None
    except tomllib.TOMLDecodeError as error:
        cause = str(error)[-200:]
        if pasted := _FROM_A_WORD_PROCESSOR.search(outline):  # tomllib would only say "Invalid value".
            character = unicodedata.name(pasted[0]).lower()
            raise Refusal("pasted_character", file=file.name, cause=cause, character=character) from None
        raise Refusal("not_toml", file=file.name, cause=cause) from None


def _check_outline(name: str, outline: str) -> None:
    openings, entries = (sum(map(outline.count, marks)) for marks in ("[{.", "\n,="))
    if openings > _MAX_OPENINGS or entries > _MAX_ENTRIES:
        raise Refusal("toml_too_many_entries", file=name)
    if _LONG_KEY.search(outline):
        raise Refusal("toml_too_deep", file=name)
    if _LONG_WORD.search(outline):
        raise Refusal("toml_word_too_long", file=name, limit=_MAX_WORD)

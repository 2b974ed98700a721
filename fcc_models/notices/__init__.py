"""A notice is a warning, or the cause of a refusal, as data: a code, the field at fault, and values.

Its words are in the TOML files of this folder, one table for each code:

    [unknown_campaign]
    error = "not_found"                      # Only for a code that refuses a request.
    text = "no campaign is named {name!r}"   # For the terminal, and for JSON.
    page = "…"                               # Only where the pages need other words, as for a flag.

A value may be a notice, or a list. `{names}` joins a list with commas, `{names:and}` and `{names:or}` with
that word, and `{rows:lines}` gives each item a line. `{name!r}` adds quotation marks. `{count:one/many}`
gives the first word if the count is 1, and else the second. `{name:key}` marks a key, such as `latency_ms`,
which the pages put into words.
"""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any, Literal

from pydantic import BaseModel

from fcc_models.keys import key_in_words

Audience = Literal["text", "page"]


class Notice(BaseModel, frozen=True):
    code: str
    field: str | None = None  # The request's key that is at fault, such as `targets.ping_host`.
    values: dict[str, "Notice | list[Notice] | list[str] | str | int | float | None"] = {}

    def cause(self, audience: Audience = "text") -> str:
        """Put the notice into words, for a place beside its field."""
        entry = catalogue()[self.code]
        return _Wording(audience).format(entry.get(audience, entry["text"]), **self.values)

    def words(self, audience: Audience = "text") -> str:
        """Put the notice into words that stand alone, and so begin with its field."""
        cause = self.cause(audience)
        return f"{key_for(audience, self.field)}: {cause}" if self.field else cause


def key_for(audience: Audience, key: str) -> str:
    return key_in_words(key) if audience == "page" else key


def notice(code: str, /, field: str | None = None, **values: object) -> Notice:
    return Notice(code=code, field=field, values={name: _as_data(value) for name, value in values.items()})


class BadValue(ValueError):
    """Raised by a validator or a cell's parser. Its caller knows the field or the cell, and refuses."""

    def __init__(self, code: str, /, field: str | None = None, **values: object) -> None:
        self.notice = notice(code, field, **values)

    def __str__(self) -> str:
        return self.notice.words()


def few(items: Iterable[object], shown: int = 5) -> Notice | list[object]:
    """Shorten a list that may be long, for use as a value: "a, b, c, d, e and 12 more"."""
    found = list(items)
    return notice("and_more", first=found[:shown], more=len(found) - shown) if found[shown:] else found


def _as_data(value: object) -> Any:
    """Keep what JSON can hold, and turn anything else, such as a quarter or a path, into its text."""
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):  # A quarter is a named tuple.
        return [item if isinstance(item, Notice) else escaped(item) for item in value]
    return value if isinstance(value, Notice | int | float | None) else escaped(value)


def escaped(value: object) -> str:
    """Spell out invisible characters. A reader misses them, and some steer a terminal or break SQL."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(value))


@cache
def catalogue() -> dict[str, dict[str, str]]:
    """Return every code's entry."""
    tables = [tomllib.loads(file.read_text("utf-8")) for file in Path(__file__).parent.glob("*.toml")]
    return {code: entry for table in tables for code, entry in table.items()}


class _Wording(Formatter):
    def __init__(self, audience: Audience) -> None:
        self.audience = audience

    def convert_field(self, value: object, conversion: str | None) -> object:
        """Quote for `!r`. Text is escaped already, so `repr` would double its backslashes."""
        if conversion and isinstance(value, list):
            return [self.convert_field(item, conversion) for item in value]
        if conversion and isinstance(value, str):
            return "'" + value.replace("\n", r"\n") + "'"
        return value

    def format_field(self, value: object, format_spec: str) -> str:
        if isinstance(value, Notice):
            return value.words(self.audience)
        if isinstance(value, list):
            separator = {"lines": "\n", "and": " and ", "or": " or "}.get(format_spec, ", ")
            return separator.join(self.format_field(item, "key" * (format_spec == "key")) for item in value)
        if format_spec == "key":
            return key_for(self.audience, str(value))
        if "/" in format_spec:
            return format_spec.split("/")[value != 1]
        return format(value, format_spec)

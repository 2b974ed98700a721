"""The text that a spreadsheet shows for a cell under its number format, as far as ids and speeds need it.

A format such as `000-0000` or `"S"0000` turns the number 417 into an id, so its zeros and its literal text
are kept. Rounding and thousands separators only change how a quantity looks, so they are not applied.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from fcc_models.notices import BadValue

_EXCEL_DIGITS = 15
_TOKEN = re.compile(
    r"""(?P<placeholder> General | @ | [0\#?,]* \.? [0\#?]+ (?:E[-+]0+)? )
      | "(?P<quoted> [^"]* )" | \\(?P<escaped> . ) | \[\$ (?P<currency> [^]-]* ) [^]]* \]
      | (?P<invisible> [_*]. | \[ [a-z]+ \d* \] )  # Padding, or a colour.
      | (?P<unsupported> [%,/[] )  # Scaling, a fraction or a condition.
      | (?P<literal> . )""",
    re.X | re.I,
)
# A format has up to four sections: for positive numbers, negative numbers, zero and text.
_SECTION = re.compile(r'(?:^|;)((?:"[^"]*"|[\\_*].|[^;])*)')


class _Section(NamedTuple):
    placeholders: list[str]
    literals: list[str]  # The text before, between and after the placeholders.
    supported: bool


def show_text(text: str, number_format: str) -> str:
    section = _sections(number_format)[-1]
    return text.join(section.literals) if "@" in section.placeholders else text


def show_number(value: float, number_format: str) -> str:
    """Raise BadValue for a format that this module cannot apply, so that no cell is guessed at."""
    placeholders, literals, supported = _sections(number_format)[0]
    if not abs(value) < 10**_EXCEL_DIGITS or any("E+" in each.upper() for each in placeholders):
        return f"{value:.5E}"  # Its last digits may be gone. Spelt like this, an id is refused as damaged.
    whole, _, fraction = str(int(value) if value == int(value) else value).partition(".")
    if value < 0:
        return str(value)
    if not supported or not placeholders or (placeholders[1:] and (fraction or "." in "".join(placeholders))):
        raise BadValue("unknown_number_format", number_format=number_format[:50])
    if fraction:
        fraction = "." + fraction.ljust(placeholders[-1].partition(".")[2].count("0"), "0")
    # Digits fill the placeholders from the right, and the first one takes all that are left.
    shown = fraction + literals[-1]
    for place, placeholder in reversed(list(enumerate(placeholders))):
        cut = -len(placeholder) if place else 0
        whole, digits = whole[:cut], whole[cut:]
        shown = literals[place] + digits.zfill(placeholder.partition(".")[0].count("0")) + shown
    return shown


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[_Section]:
    return [_parse(section) for section in _SECTION.findall(number_format[:255] or "General")]


def _parse(section: str) -> _Section:
    placeholders, literals, supported = [], [""], True
    for token in _TOKEN.finditer(section):
        if token.lastgroup == "placeholder":
            placeholders.append(token[0])
            literals.append("")
        elif token.lastgroup == "unsupported":
            supported = False
        elif token.lastgroup and token.lastgroup != "invisible":
            literals[-1] += token[token.lastgroup]
    return _Section(placeholders, literals, supported)

"""Parses a cell's text as an id, a number or an instant.

Each parser raises BadValue for text that is damaged or could be read two ways.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import Self

from pydantic import TypeAdapter, ValidationError

from fcc_models import fields
from fcc_models.notices import BadValue, Notice
from fcc_models.refusal import first_fault

# A file's rows, numbered as in a spreadsheet. The cells are None if a line cannot be split into any.
Rows = Iterator[tuple[int, list[str] | None]]

# What people and programs write in place of an empty cell.
_NO_VALUE = {"n/a", "nan", "null", "none", "<na>", "tbd", "unknown", "?"}
_ESCAPED_CONTROL = re.compile(r"_x00[01][0-9A-F]_")  # As xlsx stores a line break. Some converters leave it.
_NAME = TypeAdapter[str](fields.Name)
_SPEED = re.compile(r"(.*?)\s*(?:([kmg])(?-i:b(?:ps|it/s|/s)?|BPS))?", re.I | re.S)
_KBPS = {"k": 1, "m": 1000, "g": 1_000_000}
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?E\+\d+", re.I)
_AS_A_NUMBER = re.compile(r"\d+\.0+|\d{1,3}(,\d{3})+")
_AS_A_DATE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_EXCEL_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#+)")
_DECIMAL = re.compile(r"(\d+([.,]\d*)?|[.,]\d+)(E[-+]?\d+)?", re.I)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,'\s])\d{3}(?:\1\d{3})*|(?:\.\d{3}){2,})")
_PMM_INSTANT = re.compile(r"20\d\d-\d\d-\d\d ([01]\d|2[0-3]):\d\d:\d\d:\d{3}[-+](0\d|1[0-4]):[0-5]\d")
_INSTANT = re.compile(
    r"""(?P<day>.+?) (?:,?\s+(?:at\s+)?|T) (?P<hour>\d\d?) : (?P<minute>\d\d)
        (?: : (?P<second>\d\d) (?: [:.,] (?P<fraction>\d{1,9}) )? )? \s* (?P<half>[AP]M)? \s*
        (?P<zone>Z|UTC|GMT)? \s* (?: (?P<sign>[-+]) (?P<hours>\d\d?) (?: :? (?P<minutes>[0-5]\d) )? )?""",
    re.X | re.I,
)
_DAYS = ["%Y %m %d", "%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y"]
_DAYS += [day.replace("M", month) for day in ("M %d %Y", "%d M %Y", "%d M %y") for month in ("%b", "%B")]
_FILED_ID: TypeAdapter[str] = TypeAdapter(fields.FiledId)
_ID: TypeAdapter[str] = TypeAdapter(fields.Id)


class UnreadableCell(str):
    """A cell whose value cannot be known. It is a fault in a column that we read, and empty in any other."""

    cause: Notice

    def __new__(cls, cause: Notice) -> Self:
        cell = super().__new__(cls)
        cell.cause = cause
        return cell


@lru_cache(maxsize=2**15)
def filed_id(text: str) -> str:
    """Parse a location's or a subscriber's id, which goes into the PMM files unchanged."""
    return _identifier(text, _FILED_ID)


def optional_filed_id(text: str) -> str | None:
    return None if _is_blank(text) else filed_id(text)


def device(text: str) -> str | None:
    return None if _is_blank(text) else _identifier(text, _ID)


def optional_name(text: str) -> str | None:
    return None if _is_blank(text) else _validated(text, _NAME)


def _is_blank(text: str) -> bool:
    return text in ("", "-") or text.lower() in _NO_VALUE


def _identifier(text: str, kind: TypeAdapter[str]) -> str:
    check_id(text)
    return _validated(text, kind)


def check_id(text: str) -> None:
    """Refuse what a spreadsheet leaves in place of an id. Forms and definitions get this check too."""
    if text.lower() in _NO_VALUE:
        raise BadValue("placeholder_as_id", value=text)
    if escape := _ESCAPED_CONTROL.search(text):
        raise BadValue("escape_in_id", escape=escape[0], value=text[:50])
    if _SCIENTIFIC.fullmatch(text) or _AS_A_NUMBER.fullmatch(text):
        raise BadValue("id_became_number", value=text[:50])
    if _AS_A_DATE.fullmatch(text):
        raise BadValue("id_became_date", value=text)
    if _EXCEL_ERROR.fullmatch(text):
        raise BadValue("spreadsheet_error_as_id", value=text[:50])


def _validated(text: str, kind: TypeAdapter[str]) -> str:
    try:
        return kind.validate_python(text)
    except ValidationError as error:
        fault = first_fault(error.errors())
        raise BadValue(fault.code, None, **fault.values) from None


@lru_cache(maxsize=4096)
def whole(text: str, below: int = 2**31) -> int:
    """Parse a whole number from 0 up, with or without thousands separators."""
    digits = text
    if not text.isdecimal():
        if _SCIENTIFIC.fullmatch(text):
            raise BadValue("number_was_rounded", value=text[:50])
        grouped = _GROUPED.fullmatch(plain := re.sub(r"[.,]00?$", "", text))
        digits = re.sub(r"\D", "", plain) if grouped else plain
    if not digits.isdecimal():
        raise BadValue("not_a_whole_number", value=text[:50])
    if len(digits) > 30 or int(digits) >= below:
        raise BadValue("number_too_large", value=text[:50])
    return int(digits)


def decimal(text: str) -> float:
    """Parse a number from 0 up, with a decimal point or a decimal comma."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise BadValue("comma_in_doubt", value=text, readings=[text.replace(",", ""), text.replace(",", ".")])
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+", text):
        text = text.replace(",", "")
    if re.fullmatch(r"\d{1,3}(\s\d{3})+([.,]\d+)?", text):
        text = "".join(text.split())
    if not _DECIMAL.fullmatch(text) or (number := float(text.replace(",", "."))) > 1e9:
        raise BadValue("not_a_number", value=text[:50])
    return number


@lru_cache(maxsize=4096)
def milliseconds(text: str) -> float:
    return decimal(text.lower().removesuffix("ms").rstrip())


def mbps(text: str, default_unit: str = "m") -> float | None:
    """Parse a speed such as `25` or `1 Gbps` into Mbit/s. A unit is given by its first letter."""
    if _is_blank(text):
        return None
    match = _SPEED.fullmatch(text[:100])
    assert match  # It matches any text.
    number, unit = match[1], (match[2] or default_unit).lower()
    if unit == "k" and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", number):
        number = re.sub(r"\D", "", number)  # Nobody sells 3.000 kbit/s, so the mark separates thousands.
    speed = decimal(number) * _KBPS[unit] / 1000
    if not 0 < speed <= 1_000_000:
        raise BadValue("not_a_speed", value=text[:50])
    return speed


def tier(text: str) -> tuple[float, float] | None:
    """Parse a tier such as `25/3` or `1 Gbps/500 Mbps` into Mbit/s. Other text, such as a name, is None."""
    with suppress(ValueError):
        download, upload = re.split(r"/(?!s)|x", text.replace(" ", ""))
        unit = _SPEED.fullmatch(upload[:100])  # In `1/1 Gbps`, the last unit is that of both.
        down, up = mbps(download, (unit and unit[2]) or "m"), mbps(upload)
        return (down, up) if down and up else None
    return None


def instant(text: str, assumed_zone: str | None = None) -> datetime:
    """Parse a date and time into UTC, cut to milliseconds. `assumed_zone` serves if it has no offset."""
    if _PMM_INSTANT.fullmatch(text):  # PMM's own form, which nearly every row has. This is ten times quicker.
        try:
            return datetime.fromisoformat(f"{text[:19]}.{text[20:]}").astimezone(UTC)
        except ValueError:
            pass  # Such as 30 February. The general parser below names the cause.
    match = _INSTANT.fullmatch(text) if len(text) < 100 else None
    if not match:
        raise BadValue("not_a_time", value=text[:50])
    day, hour, minute, second, fraction, half, utc, sign, hours, minutes = match.groups("")
    if len(fraction) in (1, 2) and text[match.start("fraction") - 1] == ":" and int(fraction):
        raise BadValue("milliseconds_in_doubt", value=text, readings=[int(fraction), f"{fraction:0<3}"])
    of_day = int(hour) % 12 + 12 * (half.upper() == "PM") if half and int(hour) <= 12 else int(hour)
    clock = time(of_day, int(minute), int(second or 0), int(fraction.ljust(3, "0")[:3]) * 1000)
    local = datetime.combine(_day(day), clock)
    if sign or utc:
        return fields.instant(local.replace(tzinfo=_offset(sign, hours, minutes)))
    if not assumed_zone:
        raise BadValue("time_without_zone", value=text)
    local = local.replace(tzinfo=fields.zone(assumed_zone))
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise BadValue("time_at_clock_change", value=text, timezone=assumed_zone)
    return fields.instant(local)


@lru_cache(maxsize=256)
def _offset(sign: str, hours: str, minutes: str) -> timezone:
    if int(hours or 0) > 14:
        raise BadValue("not_a_utc_offset", value=sign + hours)
    return timezone(timedelta(hours=int(sign + hours or 0), minutes=int(sign + (minutes or "0"))))


@lru_cache(maxsize=4096)
def _day(text: str) -> date:
    parts = re.sub(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "", text)
    parts, readings = re.sub(r"[-/.,\s]+", " ", parts).strip(), set()
    for spelling in _DAYS:
        with suppress(ValueError):
            readings.add(datetime.strptime(parts, spelling).date())  # noqa: DTZ007
    if not readings:
        raise BadValue("not_a_date", value=text)
    if len(readings) > 1:
        raise BadValue("date_in_doubt", value=text, readings=sorted(readings))
    return readings.pop()

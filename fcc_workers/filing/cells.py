"""A cell's text as an id, a number or an instant. What is damaged or could be read two ways is refused."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from functools import lru_cache

from pydantic import TypeAdapter, ValidationError

from fcc_models import fields
from fcc_models.refusal import describe

_SCIENTIFIC = re.compile(r"\d([.,]\d+)?E\+\d+", re.I)
_AS_A_NUMBER = re.compile(r"\d+\.0+|\d{1,3}(,\d{3})+")
_AS_A_DATE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_EXCEL_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|#+)")
_DECIMAL = re.compile(r"(\d+([.,]\d*)?|[.,]\d+)(E[-+]?\d+)?", re.I)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,'\s])\d{3}(?:\1\d{3})*|(?:\.\d{3}){2,})")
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


@lru_cache(maxsize=2**15)
def filed_id(text: str) -> str:
    return _identifier(text, _FILED_ID)


def device(text: str) -> str:
    return _identifier(text, _ID)


def _identifier(text: str, kind: TypeAdapter[str]) -> str:
    if _SCIENTIFIC.fullmatch(text) or _AS_A_NUMBER.fullmatch(text):
        raise ValueError(f"a spreadsheet made the number {text[:50]} of this id: enter it again, as text")
    if _AS_A_DATE.fullmatch(text):
        raise ValueError(f"a spreadsheet made the date {text} of this id: enter it again, as text")
    if _EXCEL_ERROR.fullmatch(text):
        raise ValueError(f"{text[:50]} is a spreadsheet's error, not an id")
    try:
        return kind.validate_python(text)
    except ValidationError as error:
        raise ValueError(describe(error)) from None


def whole(text: str, below: int = 2**31) -> int:
    digits = text
    if not text.isdecimal():
        if _SCIENTIFIC.fullmatch(text):
            raise ValueError(
                f"a spreadsheet rounded this to {text[:50]}: use the file as it was first written"
            )
        grouped = _GROUPED.fullmatch(plain := re.sub(r"[.,]00?$", "", text))
        digits = re.sub(r"\D", "", plain) if grouped else plain
    if not digits.isdecimal():
        raise ValueError(f"{text[:50]!r} is not a whole number from 0 up")
    if len(digits) > 30 or int(digits) >= below:
        raise ValueError(f"{text[:50]} is too large")
    return int(digits)


def decimal(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{text} could be {text.replace(',', '')} or {text.replace(',', '.')}: write which")
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+", text):
        text = text.replace(",", "")
    if not _DECIMAL.fullmatch(text) or (number := float(text.replace(",", "."))) > 1e9:
        raise ValueError(f"{text[:50]!r} is not a number from 0 to 1000000000")
    return number


def milliseconds(text: str) -> float:
    return decimal(text.lower().removesuffix("ms").rstrip())


def mbps(text: str) -> float | None:
    if text.lower() in ("", "-", "n/a"):
        return None
    number, unit = re.findall(r"(?is)^(.*?) ?(?:([kmg])(?-i:b(?:ps|it/s|/s)?|BPS))?$", text[:100])[0]
    speed = decimal(number) * {"k": 1, "g": 10**6}.get(unit.lower(), 1000) / 1000
    if not 0 < speed <= 1_000_000:
        raise ValueError(f"{text[:50]} is not a speed in Mbit/s")
    return speed


def instant(text: str, assumed_zone: str | None = None) -> datetime:
    """In UTC, cut to milliseconds."""
    match = _INSTANT.fullmatch(text) if len(text) < 100 else None
    if not match:
        raise ValueError(f"{text[:50]!r} is not a date and time such as 2027-01-11 18:03:01:123-06:00")
    day, hour, minute, second, fraction, half, utc, sign, hours, minutes = match.groups("")
    if len(fraction) in (1, 2) and text[match.start("fraction") - 1] == ":" and int(fraction):
        raise ValueError(f"{text} could end in {int(fraction)} or {fraction:0<3} ms: write three digits")
    of_day = int(hour) % 12 + 12 * (half.upper() == "PM") if half and int(hour) <= 12 else int(hour)
    clock = time(of_day, int(minute), int(second or 0), int(fraction.ljust(3, "0")[:3]) * 1000)
    local = datetime.combine(_day(day), clock)
    if sign or utc:
        return fields.instant(local.replace(tzinfo=_offset(sign, hours, minutes)))
    if not assumed_zone:
        raise ValueError(f"{text} has no UTC offset: add one, or name its zone with --assume-timezone")
    local = local.replace(tzinfo=fields.zone(assumed_zone))
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise ValueError(f"{text} falls where the clocks changed in {assumed_zone}: add its UTC offset")
    return fields.instant(local)


@lru_cache(maxsize=256)
def _offset(sign: str, hours: str, minutes: str) -> timezone:
    if int(hours or 0) > 14:
        raise ValueError(f"{sign}{hours} is not a UTC offset")
    return timezone(timedelta(hours=int(sign + hours or 0), minutes=int(sign + (minutes or "0"))))


@lru_cache(maxsize=4096)
def _day(text: str) -> date:
    parts = re.sub(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "", text)
    parts, readings = re.sub(r"[-/.,\s]+", " ", parts).strip(), set()
    for spelling in _DAYS:
        with suppress(ValueError):
            readings.add(datetime.strptime(parts, spelling).date())  # noqa: DTZ007
    if not readings:
        raise ValueError(f"{text!r} is not a date such as 2027-01-11")
    if len(readings) > 1:
        raise ValueError(f"{text} could be {' or '.join(map(str, sorted(readings)))}: write the year first")
    return readings.pop()

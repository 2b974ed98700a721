"""The kinds of value that definitions, requests and reports share."""

from datetime import UTC, date, datetime
from functools import cache
from importlib.resources import files
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


class Strict(BaseModel):
    """An immutable model that converts no value to another type, and refuses unknown keys."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False)


def date_or_instant(value: object, *, example: str = "2027-01-11T18:00:00-06:00") -> date | datetime:
    """Read a date, or an instant in UTC, from TOML's object or JSON's ISO 8601 text."""
    if isinstance(value, str):
        try:
            value = (date if len(value) <= len("2027-01-11") else datetime).fromisoformat(value)
        except ValueError:
            raise ValueError(f"{str(value)[:50]!r} is not ISO 8601, such as {example}") from None
    if not isinstance(value, date):
        raise ValueError(f"must be ISO 8601 text, such as {example}")
    if not 1970 <= value.year < 9000:
        raise ValueError(f"the year {value.year} is out of range")
    if not isinstance(value, datetime):
        return value
    if value.tzinfo is None:
        raise ValueError(f"{value.isoformat()} has no UTC offset, such as -06:00 or Z")
    return value.astimezone(UTC)


def instant(value: object) -> datetime:
    """Read an instant, convert it to UTC, and cut it to the milliseconds that a filing holds."""
    found = date_or_instant(value)
    if not isinstance(found, datetime):
        raise ValueError(f"{found} is a date: add a time and a UTC offset")
    return found.replace(microsecond=found.microsecond // 1000 * 1000)


def day(value: object) -> date:
    """Read a date that has no time."""
    found = date_or_instant(value, example="2027-01-11")
    if isinstance(found, datetime):
        raise ValueError("must be a date without a time, such as 2027-01-11")
    return found


@cache
def zone(name: str) -> ZoneInfo:
    """Load a time zone from the tzdata package, not the host's files, so that all workers agree on it."""
    if name not in files("tzdata").joinpath("zones").read_text().split():
        raise ValueError(f"unknown time zone {name[:100]!r}: use a name such as America/Chicago")
    with files("tzdata.zoneinfo").joinpath(name).open("rb") as file:
        return ZoneInfo.from_file(file, key=name)


def local(instant: datetime | None, timezone: str) -> str:
    """Format an instant in a time zone, such as "Mon 2027-01-11 18:00:00 CST". None gives empty text."""
    return f"{instant.astimezone(zone(timezone)):%a %Y-%m-%d %H:%M:%S %Z}" if instant else ""


def storable(text: str) -> str:
    """Escape what PostgreSQL cannot store in text: NUL and lone surrogates."""
    return text.replace("\0", r"\x00").encode(errors="backslashreplace").decode()


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{text[:50]!r} holds a control or invisible character")
    return text


def _not_a_formula(text: str) -> str:
    if text.lstrip().startswith(("=", "+", "-", "@")):
        raise ValueError(f"{text[:50]!r} would be a formula in a spreadsheet, and ids are filed unchanged")
    return text


_NAME, _URL, _HOST = r"^[A-Za-z0-9._-]+$", r"^(https?|ftp)://[^/\s]\S*$", r"^[A-Za-z0-9:][A-Za-z0-9._:-]*$"
_PARAMETER = r"(InternetGatewayDevice|Device)(\.[\w-]+)+"
COUNTER_PATTERN, INTERFACE_PATTERN = rf"^{_PARAMETER}\.[\w-]*Received[\w-]*$", rf"^(|wan|{_PARAMETER}\.?)$"
PATTERNS_IN_WORDS = {
    _NAME: "use only letters from A to Z, digits, '.', '_' and '-', such as ks-25-3-2027q1",
    _URL: "start with http://, https:// or ftp://, and use no space",
    _HOST: "give a host's name or IP address alone, such as speed.example.net",
    COUNTER_PATTERN: "give a whole path of received bytes, such as Device.IP.Interface.3.Stats.BytesReceived",
    INTERFACE_PATTERN: 'give "wan", or a whole path such as Device.IP.Interface.3',
}

Instant = Annotated[datetime, BeforeValidator(instant)]
Day = Annotated[date, BeforeValidator(day)]
DateOrInstant = Annotated[datetime | date, BeforeValidator(date_or_instant)]
ZoneName = Annotated[str, AfterValidator(lambda name: zone(name).key)]
Name = Annotated[str, Field(max_length=100, pattern=_NAME)]
Id = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]
FiledId = Annotated[Id, AfterValidator(_not_a_formula)]
Url = Annotated[str, Field(max_length=2000, pattern=_URL), AfterValidator(_printable)]
Host = Annotated[str, Field(max_length=253, pattern=_HOST)]
Seconds = Annotated[int, Field(gt=0, lt=2**31)]
Mbps = Annotated[float, Field(gt=0, le=1_000_000)]
Percent = Annotated[float, Field(gt=0, le=100)]

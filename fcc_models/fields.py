"""The kinds of value that definitions, requests and reports share."""

from datetime import UTC, date, datetime
from functools import cache
from importlib.resources import files
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


class Strict(BaseModel):
    """Takes each value as the type it was given in, and refuses unknown keys."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False)


def date_or_instant(value: object) -> date | datetime:
    """TOML gives dates and instants as objects, and JSON as ISO 8601 text."""
    if isinstance(value, str):
        try:
            value = (date if len(value) <= len("2027-01-11") else datetime).fromisoformat(value)
        except ValueError:
            raise ValueError(
                f"{str(value)[:50]!r} is not ISO 8601, such as 2027-01-11T18:00:00-06:00"
            ) from None
    if not isinstance(value, date):
        raise ValueError("must be ISO 8601 text, such as 2027-01-11T18:00:00-06:00")
    if not 1970 <= value.year < 9000:
        raise ValueError(f"the year {value.year} is out of range")
    if not isinstance(value, datetime):
        return value
    if value.tzinfo is None:
        raise ValueError(f"{value.isoformat()} has no UTC offset, such as -06:00 or Z")
    return value.astimezone(UTC)


def instant(value: object) -> datetime:
    """In UTC, and cut to the milliseconds that a filing holds."""
    found = date_or_instant(value)
    if not isinstance(found, datetime):
        raise ValueError(f"{found} is a date: add a time and a UTC offset")
    return found.replace(microsecond=found.microsecond // 1000 * 1000)


def day(value: object) -> date:
    found = date_or_instant(value)
    if isinstance(found, datetime):
        raise ValueError("must be a date without a time, such as 2027-01-11")
    return found


@cache
def zone(name: str) -> ZoneInfo:
    """From the tzdata package, not the host's files, so that all workers agree on when an evening starts."""
    if name not in files("tzdata").joinpath("zones").read_text().split():
        raise ValueError(f"unknown time zone {name[:100]!r}: use a name such as America/Chicago")
    with files("tzdata.zoneinfo").joinpath(name).open("rb") as file:
        return ZoneInfo.from_file(file, key=name)


def local(instant: datetime | None, timezone: str) -> str:
    """For people."""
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


Instant = Annotated[datetime, BeforeValidator(instant)]
Day = Annotated[date, BeforeValidator(day)]
DateOrInstant = Annotated[datetime | date, BeforeValidator(date_or_instant)]
ZoneName = Annotated[str, AfterValidator(lambda name: zone(name).key)]
Name = Annotated[str, Field(max_length=100, pattern=r"^[A-Za-z0-9._-]+$")]
Id = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]
FiledId = Annotated[Id, AfterValidator(_not_a_formula)]
Url = Annotated[
    str, Field(max_length=2000, pattern=r"^(https?|ftp)://[^/\s]\S*$"), AfterValidator(_printable)
]
Host = Annotated[str, Field(max_length=253, pattern=r"^[A-Za-z0-9:][A-Za-z0-9._:-]*$")]
Seconds = Annotated[int, Field(gt=0, lt=2**31)]
Mbps = Annotated[float, Field(gt=0, le=1_000_000)]
Percent = Annotated[float, Field(gt=0, le=100)]

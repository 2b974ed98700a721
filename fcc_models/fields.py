"""The kinds of value that definitions, requests and reports share."""

from datetime import UTC, date, datetime
from functools import cache
from importlib.resources import files
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from fcc_models.notices import BadValue, notice


class Strict(BaseModel):
    """An immutable model that converts no value to another type, and refuses unknown keys."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False)


def date_or_instant(value: object, *, example: str = "2027-01-11T18:00:00-06:00") -> date | datetime:
    """Read a date, or an instant in UTC, from TOML's object or JSON's ISO 8601 text."""
    if isinstance(value, str):
        try:
            value = (date if len(value) <= len("2027-01-11") else datetime).fromisoformat(value)
        except ValueError:
            raise BadValue("not_iso_8601", value=str(value)[:50], example=example) from None
    if not isinstance(value, date):
        raise BadValue("not_iso_text", example=example)
    if not 1970 <= value.year < 9000:
        raise BadValue("year_out_of_range", year=value.year)
    if not isinstance(value, datetime):
        return value
    if value.tzinfo is None:
        raise BadValue("no_utc_offset", value=value.isoformat())
    return value.astimezone(UTC)


def instant(value: object) -> datetime:
    """Read an instant, convert it to UTC, and cut it to the milliseconds that a filing holds."""
    found = date_or_instant(value)
    if not isinstance(found, datetime):
        raise BadValue("date_without_time", value=found)
    return found.replace(microsecond=found.microsecond // 1000 * 1000)


def day(value: object) -> date:
    """Read a date that has no time."""
    found = date_or_instant(value, example="2027-01-11")
    if isinstance(found, datetime):
        raise BadValue("date_with_time")
    return found


@cache
def zone(name: str) -> ZoneInfo:
    """Load a time zone from the tzdata package, not the host's files, so that all workers agree on it."""
    if name not in files("tzdata").joinpath("zones").read_text().split():
        raise BadValue("unknown_time_zone", value=name[:100])
    with files("tzdata.zoneinfo").joinpath(name).open("rb") as file:
        return ZoneInfo.from_file(file, key=name)


def local(instant: datetime | None, timezone: str) -> str:
    """Format an instant in a time zone, such as "Mon 2027-01-11 18:00:00 CST". None gives empty text."""
    return f"{instant.astimezone(zone(timezone)):%a %Y-%m-%d %H:%M:%S %Z}" if instant else ""


def tier_text(download_mbps: float, upload_mbps: float) -> str:
    """Write a tier such as 25/3."""
    return f"{download_mbps:.15g}/{upload_mbps:.15g}"


def storable(text: str) -> str:
    """Escape what PostgreSQL cannot store in text: NUL and lone surrogates."""
    return text.replace("\0", r"\x00").encode(errors="backslashreplace").decode()


def _printable(text: str) -> str:
    if not text.isprintable():
        raise BadValue("invisible_character", value=text[:50])
    return text


def _not_a_formula(text: str) -> str:
    if text.lstrip().startswith(("=", "+", "-", "@")):
        raise BadValue("formula_as_id", value=text[:50])
    return text


_NAME, _URL, _HOST = r"^[A-Za-z0-9._-]+$", r"^(https?|ftp)://[^/\s]\S*$", r"^[A-Za-z0-9:][A-Za-z0-9._:-]*$"
_PARAMETER = r"(InternetGatewayDevice|Device)(\.[\w-]+)+"
COUNTER_PATTERN, INTERFACE_PATTERN = rf"^{_PARAMETER}\.[\w-]*Received[\w-]*$", rf"^(|wan|{_PARAMETER}\.?)$"
# What to say of a value that does not match its pattern.
PATTERN_NOTICES = {
    _NAME: notice("misspelt_name"),
    _URL: notice("misspelt_url"),
    _HOST: notice("misspelt_host"),
    COUNTER_PATTERN: notice("misspelt_counter"),
    INTERFACE_PATTERN: notice("misspelt_interface"),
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

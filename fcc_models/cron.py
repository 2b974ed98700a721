"""Cron expressions. cronsim works out when they fire, once the spellings that it lacks are rewritten."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

from fcc_models.notices import BadValue

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")  # Numbered from 0, and 7 is Sunday again.
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")  # From 1.
_RANGE = re.compile(r"(\w{1,3})-(\w{1,3})(?:/([1-9]\d*))?", re.ASCII)


def firings(expression: str, start: datetime, *, reverse: bool = False) -> Iterator[datetime]:
    """Yield the times at which a checked expression fires after `start`, or before it, in its time zone."""
    return CronSim(" ".join(_fields(expression)), start, reverse)


def check_cron(expression: str) -> str:
    """Return the expression with single spaces. Raise ValueError if it is malformed or never fires."""
    fields, start = _fields(expression), datetime(1970, 1, 1, tzinfo=UTC)
    if len(fields) not in (5, 6):
        raise BadValue("cron_field_count", value=expression)
    if len(fields) == 6 and fields[2] != "*":
        # cronsim keeps its daylight-saving rule for five fields only.
        raise BadValue("cron_seconds_with_hour")
    try:
        # cronsim gives one error for a malformed day and for 30 February, so parse day and month apart.
        for wildcard in (len(fields) - 2, len(fields) - 3):
            CronSim(" ".join("*" if n == wildcard else field for n, field in enumerate(fields)), start)
    except CronSimError as error:
        raise BadValue("cron_syntax", value=expression, cause=str(error).lower()) from None
    try:
        next(firings(expression, start))
    except (CronSimError, StopIteration):
        raise BadValue("cron_never_fires", value=expression) from None
    return " ".join(expression.split())


def _fields(expression: str) -> list[str]:
    """Split an expression into the fields that cronsim reads."""
    fields = _NICKNAMES.get(expression.strip().lower(), expression).upper().split()
    if len(fields) < 5:
        return fields
    *time_of_day, day, month, weekday = fields
    return [
        *time_of_day,
        "*" if day == "?" else day,
        ",".join(_unwrap(term, _MONTHS, first=1) for term in month.split(",")),
        "*" if weekday == "?" else ",".join(_unwrap(term, _WEEKDAYS, first=0) for term in weekday.split(",")),
    ]


def _unwrap(term: str, names: tuple[str, ...], first: int) -> str:
    """List the values of a range that wraps around, such as MON-SUN or NOV-FEB. Other terms are unchanged."""
    if not (match := _RANGE.fullmatch(term)):
        return term
    positions = {spelling: n for n, name in enumerate(names) for spelling in (name, str(n + first))}
    start, end = positions.get(match[1]), positions.get(match[2])
    if start is None or end is None or start <= end:
        return term
    return ",".join((names[start:] + names[: end + 1])[:: int(match[3] or 1)])

"""When a campaign measures: a pure function from an instant to the first window that ends after it.

Every instant here is in UTC, so adding a length is never bent by daylight saving.
"""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import chain, islice, pairwise, takewhile
from typing import Annotated, NamedTuple, Self

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from fcc_models.fields import DateOrInstant, Day, Seconds, Strict, ZoneName, local, zone

EVENING, WEEK = time(18), 7
MAX_NAMED = 14
EPOCH = datetime(1970, 1, 2, tzinfo=UTC)


class Span(NamedTuple):
    starts_at: datetime
    ends_at: datetime


def _within_one_quarter(first: date) -> date:
    last = first + timedelta(days=WEEK - 1)
    if (first.month - 1) // 3 != (last.month - 1) // 3:
        raise ValueError(f"the week from {first} ends on {last}, in the next quarter")
    return first


def _cron(expression: str) -> str:
    fields = expression.split()
    if len(fields) == 6 and fields[2] != "*":
        # cronsim keeps its daylight-saving rule for five fields only.
        raise ValueError("six fields need * for the hour; use five for a fixed time of day")
    try:
        next(CronSim(expression, EPOCH))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f"{expression!r} never fires: {str(error) or 'no date matches'}") from None
    return " ".join(fields)


Weeks = Annotated[
    tuple[Annotated[Day, AfterValidator(_within_one_quarter)], ...],
    Field(min_length=1, max_length=400),
    BeforeValidator(lambda value: tuple(value) if isinstance(value, list | tuple) else (value,)),
]


class Schedule(Strict):
    model_config = ConfigDict(serialize_by_alias=True)

    week_of: Weeks | None = None
    cron: Annotated[str, Field(max_length=400), AfterValidator(_cron)] | None = None
    from_: DateOrInstant | None = Field(None, alias="from")
    until: DateOrInstant | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.week_of is None) == (self.cron is None):
            raise ValueError("give either week_of or cron")
        if self.week_of and (self.from_ or self.until):
            raise ValueError("from and until go with cron, not with week_of")
        return self


class Timetable(Strict):
    """The part of a definition that decides its windows."""

    timezone: ZoneName
    window_seconds: Seconds
    schedule: Schedule | None = None

    @staticmethod
    @lru_cache(maxsize=4096)
    def load(stored: str) -> "Timetable":
        return Timetable.model_validate_json(stored)

    def window_after(self, instant: datetime) -> Span | None:
        """The window that is open at this instant, else the next, else None."""
        return _window_after(self, instant)

    def span_at(self, instant: datetime) -> Span:
        """A run that starts at this instant: until the open window ends, else for a window's length."""
        window = self.window_after(instant)
        if window and window.starts_at <= instant:
            return Span(instant, window.ends_at)
        return Span(instant, instant + timedelta(seconds=self.window_seconds))

    def windows(self, after: datetime) -> Iterator[Span]:
        """Every window that ends after this instant, in order. It may never end."""
        length = timedelta(seconds=self.window_seconds)
        for opens, following in pairwise(chain(self._openings(after), [None])):
            assert opens is not None
            ends = min(opens + length, following) if following else opens + length
            if ends > after:
                yield Span(opens, ends)

    def passed_over(self, after: datetime, until: datetime) -> str | None:
        """In words, the windows that end between these instants, if any do."""
        over = takewhile(lambda window: window.ends_at <= until, self.windows(after))
        named = [local(window.starts_at, self.timezone) for window in islice(over, MAX_NAMED + 1)]
        if len(named) > MAX_NAMED:
            named[-1] = f"all others until {local(until, self.timezone)}"
        return f"passes over the windows of {', '.join(named)}" if named else None

    def _openings(self, around: datetime) -> Iterator[datetime]:
        """Rising, from the last one at or before this instant, if not earlier."""
        schedule, here = self.schedule, zone(self.timezone)
        if schedule and schedule.week_of:
            days = {first + timedelta(days=n) for first in schedule.week_of for n in range(WEEK)}
            yield from (datetime.combine(day, EVENING, here).astimezone(UTC) for day in sorted(days))
        elif schedule and schedule.cron:
            first = self._bound(schedule.from_, time.min) or EPOCH
            last = self._bound(schedule.until, time.max)
            start = max(first, min(around, last or around))
            previous = next(CronSim(schedule.cron, start.astimezone(here), reverse=True), start)
            seen = max(first, previous.astimezone(UTC)) - timedelta(microseconds=1)
            for opening in CronSim(schedule.cron, seen.astimezone(here)):
                opening = opening.astimezone(UTC)
                if last and opening > last:
                    return
                if opening > seen:  # Several skipped local times all land right after the jump.
                    yield (seen := opening)

    def _bound(self, bound: date | datetime | None, of_day: time) -> datetime | None:
        if bound is None or isinstance(bound, datetime):
            return bound
        return datetime.combine(bound, of_day, zone(self.timezone)).astimezone(UTC)


@lru_cache(maxsize=4096)
def _window_after(timetable: Timetable, instant: datetime) -> Span | None:
    """Memoised, because campaigns that fall due together mostly share their timetable."""
    return next(timetable.windows(instant), None)

"""When a campaign measures: a pure function from an instant to the first window that ends after it.

Every instant here is in UTC, so daylight saving never changes the length of a window.
"""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import chain, islice, pairwise, takewhile
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from fcc_models.cron import check_cron, firings
from fcc_models.fields import DateOrInstant, Day, Seconds, Strict, ZoneName, local, zone
from fcc_models.notices import BadValue

DAYS_IN_WEEK = 7
MAX_NAMED_WINDOWS = 14  # In one message.
EPOCH = datetime(1970, 1, 2, tzinfo=UTC)


class Span(NamedTuple):
    starts_at: datetime
    ends_at: datetime

    def overlaps(self, other: "Span") -> bool:
        return self.starts_at < other.ends_at and other.starts_at < self.ends_at


def _within_one_quarter(first: date) -> date:
    last = first + timedelta(days=DAYS_IN_WEEK - 1)
    if (first.month - 1) // 3 != (last.month - 1) // 3:
        raise BadValue("week_in_two_quarters", first=first, last=last)
    return first


WeekStart = Annotated[Day, AfterValidator(_within_one_quarter)]
Weeks = Annotated[
    tuple[WeekStart, ...],
    Field(min_length=1, max_length=400, fail_fast=True),
    BeforeValidator(lambda value: tuple(value) if isinstance(value, list | tuple) else (value,)),
]


class Schedule(Strict):
    model_config = ConfigDict(serialize_by_alias=True)

    week_of: Weeks | None = None
    # When the windows of `week_of` open. If it is missing, they open with the rules' evening.
    opening_hour: Annotated[int, Field(ge=0, le=23)] | None = None
    cron: Annotated[str, Field(max_length=400), AfterValidator(check_cron)] | None = None
    from_: DateOrInstant | None = Field(None, alias="from")
    until: DateOrInstant | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.week_of is None) == (self.cron is None):
            raise BadValue("week_or_cron")
        if self.week_of and (self.from_ or self.until):
            raise BadValue("bounds_without_cron")
        if self.cron and self.opening_hour is not None:
            raise BadValue("opening_hour_with_cron")
        return self


class Timetable(Strict):
    """The part of a definition that decides its windows. It has no rules, so it states `opening_hour`."""

    timezone: ZoneName
    window_seconds: Seconds
    schedule: Schedule | None = None

    @staticmethod
    @lru_cache(maxsize=4096)
    def load(stored: str) -> "Timetable":
        """Parse the JSON in a campaign's `timetable` column."""
        return Timetable.model_validate_json(stored)

    def window_after(self, instant: datetime) -> Span | None:
        """Return the window that is open at this instant, else the next one, else None."""
        return _window_after(self, instant)

    def open_window(self, instant: datetime) -> Span | None:
        """The window that is open at this instant, if one is."""
        window = self.window_after(instant)
        return window if window and window.starts_at <= instant else None

    def window_of(self, run: Span) -> Span:
        """The window that a run belongs to: the one open at its start, or else the run's own span.

        Without a schedule, a run that is shorter than a window has resumed one, and ends with it.
        """
        if self.schedule:
            return self.open_window(run.starts_at) or run
        return Span(min(run.starts_at, run.ends_at - timedelta(seconds=self.window_seconds)), run.ends_at)

    def span_at(self, instant: datetime) -> Span:
        """Return the span of a run that starts then: to the open window's end, or one window long."""
        if window := self.open_window(instant):
            return Span(instant, window.ends_at)
        return Span(instant, instant + timedelta(seconds=self.window_seconds))

    def windows(self, after: datetime) -> Iterator[Span]:
        """Yield every window that ends after this instant, in order. A cron schedule may yield for ever."""
        length = timedelta(seconds=self.window_seconds)
        for opens, following in pairwise(chain(self._openings(after), [None])):
            assert opens is not None
            ends = min(opens + length, following) if following else opens + length
            if ends > after:
                yield Span(opens, ends)

    def passed_over(self, after: datetime, until: datetime) -> str | None:
        """Name the windows that end between these instants, as "passes over ...". Return None if none do."""
        over = takewhile(lambda window: window.ends_at <= until, self.windows(after))
        named = [local(window.starts_at, self.timezone) for window in islice(over, MAX_NAMED_WINDOWS + 1)]
        if len(named) > MAX_NAMED_WINDOWS:
            named[-1] = f"all others until {local(until, self.timezone)}"
        return f"passes over the windows of {', '.join(named)}" if named else None

    def _openings(self, around: datetime) -> Iterator[datetime]:
        """Yield when windows open, in order, starting no later than the last opening before `around`."""
        schedule, here = self.schedule, zone(self.timezone)
        if schedule and schedule.week_of:
            days = {first + timedelta(days=n) for first in schedule.week_of for n in range(DAYS_IN_WEEK)}
            assert schedule.opening_hour is not None  # `CampaignConfig.timetable` fills it in.
            opens = time(schedule.opening_hour)
            yield from (datetime.combine(day, opens, here).astimezone(UTC) for day in sorted(days))
        elif schedule and schedule.cron:
            first = self._bound(schedule.from_, time.min) or EPOCH
            last = self._bound(schedule.until, time.max)
            start = max(first, min(around, last or around))
            previous = next(firings(schedule.cron, start.astimezone(here), reverse=True), start)
            seen = max(first, previous.astimezone(UTC)) - timedelta(microseconds=1)
            for opening in firings(schedule.cron, seen.astimezone(here)):
                opening = opening.astimezone(UTC)
                if last and opening > last:
                    return
                if opening > seen:  # Several skipped local times all land right after the jump.
                    yield (seen := opening)

    def _bound(self, bound: date | datetime | None, time_of_day: time) -> datetime | None:
        """Turn the schedule's `from` or `until` into an instant. A local date gets this time of day."""
        if bound is None or isinstance(bound, datetime):
            return bound
        return datetime.combine(bound, time_of_day, zone(self.timezone)).astimezone(UTC)


@lru_cache(maxsize=4096)
def _window_after(timetable: Timetable, instant: datetime) -> Span | None:
    """Cache `Timetable.window_after`, because campaigns that fall due together mostly share a timetable."""
    return next(timetable.windows(instant), None)

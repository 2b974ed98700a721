"""What a verdict and a filing cover: a calendar quarter, or one week of it."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from fcc_models.fields import zone
from fcc_models.refusal import Refusal
from fcc_models.schedule import DAYS_IN_WEEK


class Quarter(NamedTuple):
    year: int
    number: int

    def __str__(self) -> str:
        return f"{self.year}Q{self.number}"

    @staticmethod
    def parse(text: str, field: str = "quarter") -> "Quarter":
        match = re.fullmatch(r"(19[7-9]\d|[2-8]\d{3})-?Q([1-4])", text.upper())
        if not match:
            raise Refusal("not_a_quarter", field=field, given=text[:50])
        return Quarter(int(match[1]), int(match[2]))

    @staticmethod
    def at(instant: datetime, timezone: str) -> "Quarter":
        return Quarter.of(instant.astimezone(zone(timezone)))

    @staticmethod
    def of(day: date) -> "Quarter":
        return Quarter(day.year, (day.month + 2) // 3)

    @staticmethod
    def all_of(year: int) -> list["Quarter"]:
        return [Quarter(year, number) for number in range(1, 5)]

    @property
    def first_day(self) -> date:
        return date(self.year, 3 * self.number - 2, 1)

    @property
    def following(self) -> "Quarter":
        return Quarter(self.year + self.number // 4, self.number % 4 + 1)

    @property
    def previous(self) -> "Quarter":
        return Quarter.of(self.first_day - timedelta(days=1))

    @property
    def file_by(self) -> date:
        """The last day to upload the results and certify them."""
        return self.following.first_day.replace(day=15)


class Period(NamedTuple):
    """A quarter, or the seven days from `week_of` as far as they lie in it."""

    quarter: Quarter
    week_of: date | None = None

    def __str__(self) -> str:
        return f"{self.quarter}, the week of {self.week_of}" if self.week_of else str(self.quarter)

    @property
    def first_day(self) -> date:
        return self.week_of or self.quarter.first_day

    @property
    def day_after(self) -> date:
        after_quarter = self.quarter.following.first_day
        return (
            min(self.week_of + timedelta(days=DAYS_IN_WEEK), after_quarter) if self.week_of else after_quarter
        )

    def days(self) -> list[date]:
        return [self.first_day + timedelta(days=n) for n in range((self.day_after - self.first_day).days)]


def at_hour(day: date, hour: int, timezone: str) -> datetime:
    """The instant, in UTC, at which a local clock shows this hour. Hour 24 is the day's end."""
    return (datetime.combine(day, time(), zone(timezone)) + timedelta(hours=hour)).astimezone(UTC)

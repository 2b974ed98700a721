"""Calendar quarters: what a verdict and a filing cover."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from fcc_models.fields import zone
from fcc_models.refusal import Refusal
from fcc_models.schedule import Span


class Quarter(NamedTuple):
    year: int
    number: int

    def __str__(self) -> str:
        return f"{self.year}Q{self.number}"

    @staticmethod
    def parse(text: str) -> "Quarter":
        match = re.fullmatch(r"(19[7-9]\d|[2-8]\d{3})-?Q([1-4])", text.upper())
        if not match:
            raise Refusal("invalid", f"{text[:50]!r} is not a quarter, such as 2027Q1")
        return Quarter(int(match[1]), int(match[2]))

    @staticmethod
    def at(instant: datetime, timezone: str) -> "Quarter":
        day = instant.astimezone(zone(timezone))
        return Quarter(day.year, (day.month + 2) // 3)

    @property
    def first_day(self) -> date:
        return date(self.year, 3 * self.number - 2, 1)

    @property
    def following(self) -> "Quarter":
        return Quarter(self.year + self.number // 4, self.number % 4 + 1)

    @property
    def file_by(self) -> date:
        """The last day to upload the results and certify them."""
        return self.following.first_day.replace(day=15)

    def days(self) -> list[date]:
        count = (self.following.first_day - self.first_day).days
        return [self.first_day + timedelta(days=n) for n in range(count)]

    def span(self, timezone: str) -> Span:
        return Span(at_hour(self.first_day, 0, timezone), at_hour(self.following.first_day, 0, timezone))


def at_hour(day: date, hour: int, timezone: str) -> datetime:
    """That hour by the local clock, in UTC. Hour 24 is the day's end."""
    return (datetime.combine(day, time(), zone(timezone)) + timedelta(hours=hour)).astimezone(UTC)

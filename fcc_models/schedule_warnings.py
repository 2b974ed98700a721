"""What looks mistaken in a schedule that can be stored all the same."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

from fcc_models.definition import CampaignConfig
from fcc_models.evenings import evening
from fcc_models.fields import zone
from fcc_models.notices import Notice, notice
from fcc_models.slots import MICROSECOND, is_rehearsal


def off_the_evening(config: CampaignConfig, now: datetime) -> Iterator[Notice]:
    """Say where a stored revision's windows are not its rules' evening hours."""
    if not (schedule := config.schedule):
        return
    rules, seconds = config.rules, config.cadence.window_seconds
    values: dict[str, Any] = {
        "campaign": config.name,
        "start": rules.evening_from_hour,
        "end": rules.evening_until_hour,
    }
    if schedule.cron:
        if not is_rehearsal(config) and (day := _next_day(config, now)) and not _is_covered(config, day):
            yield notice("evening_not_covered", day=day, **values)
    elif schedule.opening_hour not in (None, rules.evening_from_hour):
        yield notice("windows_open_off_the_evening", hour=schedule.opening_hour, **values)
    elif seconds != rules.evening_seconds:
        yield notice(
            "windows_not_an_evening_long", seconds=seconds, evening_seconds=rules.evening_seconds, **values
        )


def created_too_late(config: CampaignConfig, now: datetime) -> Iterator[Notice]:
    """Warn of a schedule that is over, or of a week that can no longer get all its evenings."""
    if not config.schedule:
        return
    if not (day := _next_day(config.with_evening_windows(), now)):
        yield notice("windows_all_over", campaign=config.name)
    elif weeks := config.schedule.week_of:
        first = max(week for week in weeks if week <= day)
        if over := (day - first).days:
            yield notice("week_partly_over", campaign=config.name, week=first, evenings=over)


def _next_day(config: CampaignConfig, now: datetime) -> date | None:
    """The local day on which the open or next window opens."""
    window = config.timetable.window_after(now)
    return window.starts_at.astimezone(zone(config.timezone)).date() if window else None


def _is_covered(config: CampaignConfig, day: date) -> bool:
    """Whether a window is open at both ends of this day's evening."""
    start, end = evening(day, config)
    return all(map(config.timetable.open_window, (start, end - MICROSECOND)))

"""What looks mistaken in a schedule that can be stored all the same. Each warning is a whole sentence."""

from collections.abc import Iterator
from datetime import date, datetime

from fcc_models.definition import CampaignConfig
from fcc_models.evenings import evening
from fcc_models.fields import zone
from fcc_models.schedule import DEFAULT_OPENING_HOUR
from fcc_models.slots import MICROSECOND, is_rehearsal


def off_the_evening(config: CampaignConfig, now: datetime) -> Iterator[str]:
    """Say where a stored revision's windows are not its rules' evening hours."""
    if not (schedule := config.schedule):
        return
    name, rules = config.name, config.rules
    hours = f"the rules' evening is from {rules.evening_from_hour}:00 to {rules.evening_until_hour}:00"
    if schedule.cron:
        if not is_rehearsal(config) and (day := _next_day(config, now)) and not _is_covered(config, day):
            yield f"{name}: {hours}, but its windows on {day} do not cover it. Other hours never count."
    elif schedule.opening_hour is None and rules.evening_from_hour != DEFAULT_OPENING_HOUR:
        remedy = f"To move them, update it with opening_hour = {rules.evening_from_hour} under [schedule]."
        yield f"{name}: its windows open at {DEFAULT_OPENING_HOUR}:00, but {hours}. {remedy}"
    elif (seconds := config.cadence.window_seconds) != rules.evening_seconds:
        remedy = f"For a test week, set cadence.window_seconds to {rules.evening_seconds}."
        yield f"{name}: its windows last {seconds:,} seconds, but {hours}. {remedy}"


def created_too_late(config: CampaignConfig, now: datetime) -> Iterator[str]:
    """Warn of a schedule that is over, or of a week that can no longer get all its evenings."""
    if not config.schedule:
        return
    if not (day := _next_day(config.with_evening_windows(), now)):
        yield f"{config.name}: all its windows are over. Update it with a schedule that lies ahead."
    elif weeks := config.schedule.week_of:
        first = max(week for week in weeks if week <= day)
        if over := (day - first).days:
            yield f"{config.name}: the week of {first} cannot be complete. Evenings that are over: {over}."


def _next_day(config: CampaignConfig, now: datetime) -> date | None:
    """The local day on which the open or next window opens."""
    window = config.timetable.window_after(now)
    return window.starts_at.astimezone(zone(config.timezone)).date() if window else None


def _is_covered(config: CampaignConfig, day: date) -> bool:
    """Whether a window is open at both ends of this day's evening."""
    start, end = evening(day, config)
    return all(map(config.timetable.open_window, (start, end - MICROSECOND)))

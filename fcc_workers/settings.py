"""Every setting, read from `FCC_*` variables and then from the file that `fcc up` leaves."""

import os
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import site_data_path, user_data_path
from pydantic import AfterValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from fcc_workers.urls import escape_credentials, redis_url

Seconds = Annotated[float, Field(gt=0, le=366 * 86400)]
Port = Annotated[int, Field(ge=1, le=65535)]
HttpUrl = Annotated[str, Field(pattern=r"^https?://[^/\s]")]
DatabaseUrl = Annotated[
    str, Field(pattern=r"^postgres(ql)?(\+psycopg)?://"), AfterValidator(escape_credentials)
]
BrokerUrl = Annotated[str, Field(pattern=r"^rediss?://"), AfterValidator(redis_url)]
AcsKindName = Literal["simulated", "webhook", "genieacs", "box"]
# Absolute, because the children of `fcc up` run in another folder.
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class SettingError(Exception):
    """A setting is missing or wrong. The message names it, and never holds its value."""


def uses_system_folders() -> bool:
    """Root does: its PostgreSQL runs as a user who cannot enter root's home. So does a uid with no home."""
    return os.geteuid() == 0 or os.path.expanduser("~") == "~"  # noqa: PTH111


def data_dir() -> Path:
    default = site_data_path if uses_system_folders() else user_data_path
    return Path(os.environ.get("FCC_DATA_DIR") or default("fcc-workers")).expanduser().absolute()


def env_file() -> Path:
    """Where `fcc up` tells other commands its embedded servers' URLs and its generated secrets."""
    return data_dir() / "env"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FCC_", env_ignore_empty=True, extra="ignore", frozen=True)

    database_url: DatabaseUrl | None = None
    broker_url: BrokerUrl | None = None

    # No default: simulated results must never be mistaken for a carrier's real ones.
    acs: AcsKindName | None = None
    acs_url: HttpUrl | None = None
    acs_token: Annotated[str, Field(pattern=r"^[!-~]+$")] | None = None
    acs_file: AbsolutePath | None = None  # A TOML file of further ACSs, by name.
    speed_tests_per_target: Annotated[int, Field(ge=1)] = 4
    # Calls that wake a device, at once. GenieACS turns devices away for a minute above 20 sessions.
    acs_sessions: Annotated[int, Field(ge=1)] = 10
    router_models: Path | None = None  # A TOML file that adds to the built-in table of router models.

    tick_seconds: Seconds = 1
    batch_size: Annotated[int, Field(ge=1, le=10_000)] = 500
    start_timeout_seconds: Seconds = 300
    overrun_grace_seconds: Seconds = 300
    stop_grace_seconds: Seconds = 300
    # New activations in one window after failures. An evening of six hours has room for 75.
    max_rejoins: Annotated[int, Field(ge=0, le=100_000)] = 100
    # Also bounds a call to the ACS, which must end within half of it.
    command_lease_seconds: Seconds = 30

    proxy_url: HttpUrl | None = None  # For calls to an ACS, alerts and events.
    alert_url: HttpUrl | None = None
    notify_urls: str | None = None  # Apprise's, between commas or spaces.
    events_url: HttpUrl | None = None
    events_token: Annotated[str, Field(pattern=r"^[!-~]+$")] | None = None
    alert_coverage_percent: Annotated[float, Field(ge=0, le=100)] = 90
    # Over a day, or an alert would be forgotten while its problem is remembered, and posted again.
    retention_days: Annotated[int, Field(ge=2, le=36_500)] = 100

    backup_dir: AbsolutePath | None = None
    backups_kept: Annotated[int, Field(ge=0)] = 14

    listen: str = "127.0.0.1"
    flower_port: Port = 5555
    flower_password: Annotated[str, Field(pattern=r"^[ -~]+$")] | None = None  # Flower compares ASCII only.
    http_port: Port = 8000
    api_token: Annotated[str, Field(pattern=r"^[!-~]+$")] | None = None  # It travels in a header.
    flower_url: HttpUrl | None = None  # For the pages' link, where Flower is not at their host.

    @property
    def tick_expiry_seconds(self) -> float:
        """A tick that has waited this long is dropped, so that none pile up while its worker is down."""
        return max(5 * self.tick_seconds, 10)

    @property
    def slow_tick_seconds(self) -> float:
        """The interval of the retention tick, and of alerts."""
        return 10 * self.tick_seconds

    def require(self, name: str) -> str:
        """The value of a setting that has no default."""
        value = getattr(self, name)
        if value is None:
            hint = {
                "acs": ": choose simulated, webhook, genieacs or box, for this command as for `fcc up`",
                "api_token": ": choose a long random one, or let `fcc up` generate it",
                "database_url": f", and `fcc up` has not run in {data_dir()}",
                "broker_url": f", and `fcc up` has not run in {data_dir()}",
            }
            raise SettingError(f"FCC_{name.upper()} is not set{hint.get(name, '')}")
        return str(value)


@cache
def settings() -> Settings:
    try:
        return Settings(_env_file=env_file() if os.access(env_file(), os.R_OK) else None)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f": {first['msg']}".replace(": Value error, is", " is")
        raise SettingError(f"FCC_{str(first['loc'][0]).upper()}{cause}") from None

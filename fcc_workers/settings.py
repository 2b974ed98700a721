"""Every setting, read from `FCC_*` variables and then from the file that `fcc up` leaves."""

import os
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import site_data_path, user_data_path
from pydantic import AfterValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from fcc_models.notices import BadValue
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
    """Each field's docstring is its line in docs/reference/settings.md."""

    model_config = SettingsConfigDict(env_prefix="FCC_", env_ignore_empty=True, extra="ignore", frozen=True)

    database_url: DatabaseUrl | None = None
    """A `postgresql://` URL. Without one, `fcc up` runs its own PostgreSQL."""
    broker_url: BrokerUrl | None = None
    """A `redis://` or `rediss://` URL. Without one, `fcc up` runs its own Valkey."""

    acs: AcsKindName | None = None
    """`genieacs`, `box`, `webhook` or `simulated`. It has no default, so that nobody simulates by mistake."""
    acs_url: HttpUrl | None = None
    """The URL of GenieACS's NBI, or of the webhook."""
    acs_token: Annotated[str, Field(pattern=r"^[!-~]+$")] | None = None
    """A bearer token for the ACS."""
    acs_file: AbsolutePath | None = None
    """A TOML file of further ACSs, by name."""
    speed_tests_per_target: Annotated[int, Field(ge=1)] = 4
    """Speed tests at once against one test server, across all campaigns and workers."""
    acs_sessions: Annotated[int, Field(ge=1)] = 10
    """Devices that each ACS wakes at once. Above 20, GenieACS turns devices away for a minute."""
    router_models: AbsolutePath | None = None
    """A TOML file that adds to the built-in table of router models."""

    tick_seconds: Seconds = 1
    """How often due work is looked for, and so how late an evening's tests may start."""
    batch_size: Annotated[int, Field(ge=1, le=10_000)] = 500
    """Rows in one periodic task, and commands or events in one post. At most 10,000."""
    start_timeout_seconds: Seconds = 300
    """How long the ACS may take from accepting an ACTIVATE to reporting `started`."""
    overrun_grace_seconds: Seconds = 300
    """How long after its end an activation may go without a `completed` report."""
    stop_grace_seconds: Seconds = 300
    """How long the ACS may take from accepting a STOP to reporting `stopped`."""
    max_rejoins: Annotated[int, Field(ge=0, le=100_000)] = 100
    """The most restarts of a failed run in one evening, where about 75 fit. 0 turns restarts off."""
    command_lease_seconds: Seconds = 30
    """When an unanswered command is sent again. A call to the ACS may take 0.45 of this time."""

    proxy_url: HttpUrl | None = None
    """A proxy for calls to an ACS, alerts and events, but not mail. `HTTP_PROXY` is ignored."""
    alert_url: HttpUrl | None = None
    """A webhook that gets each alert."""
    notify_urls: str | None = None
    """Apprise URLs, between commas or spaces, that get each alert by mail or chat."""
    events_url: HttpUrl | None = None
    """A webhook that hears when each activation ends."""
    events_token: Annotated[str, Field(pattern=r"^[!-~]+$")] | None = None
    """A bearer token for the events' webhook."""
    alert_coverage_percent: Annotated[float, Field(ge=0, le=100)] = 90
    """A running campaign is a problem when it has measured less than this share of its due tests."""
    # Over a day, or an alert would be forgotten while its problem is remembered, and posted again.
    retention_days: Annotated[int, Field(ge=2, le=36_500)] = 100
    """How long finished commands and jobs, request ids, alerts and unsent events are kept. At least 2."""

    backup_dir: AbsolutePath | None = None
    """Where automatic backups go. `fcc up` defaults to `backups/` in the data folder."""
    backups_kept: Annotated[int, Field(ge=0)] = 14
    """How many automatic backups are kept. 0 turns them off."""

    listen: str = "127.0.0.1"
    """The address of the pages, the API and Flower. None speaks TLS, so widen it only behind a proxy."""
    flower_port: Port = 5555
    """Flower's port."""
    flower_password: Annotated[str, Field(pattern=r"^[ -~]+$")] | None = None  # Flower compares ASCII only.
    """The password of Flower's user `fcc`. `fcc up` generates one."""
    http_port: Port = 8000
    """The port of the pages and the API."""
    api_token: Annotated[str, Field(pattern=r"^[!-~]+$")] | None = None  # It travels in a header.
    """An admin's token, for the API and the sign-in. `fcc up` generates one."""
    flower_url: HttpUrl | None = None
    """Where the pages' link to Flower leads, if Flower is not on the pages' host."""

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
        ours = first.get("ctx", {}).get("error")  # The words of our own checks begin with "is".
        cause = f" {ours}" if isinstance(ours, BadValue) else f": {first['msg']}"
        raise SettingError(f"FCC_{str(first['loc'][0]).upper()}{cause}") from None

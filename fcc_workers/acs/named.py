"""This installation's ACSs, by name: the tables of FCC_ACS_FILE, and `default`, which FCC_ACS describes.

The file is read at each use, so an ACS can be added, or its token changed, without a restart.
"""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from fcc_models.definition import DEFAULT_ACS
from fcc_models.fields import Name, Strict
from fcc_models.notices import BadValue, notice
from fcc_models.refusal import Refusal, describe
from fcc_workers.settings import AcsKindName, HttpUrl, SettingError, settings

T = TypeVar("T")
BOX = "box"  # The name of our own test boxes, and of their kind.
BUILT_IN = (DEFAULT_ACS, BOX)  # The file may not use these names.
# Calls to boxes at once. Such a call only uses our database, so the limit is higher than an ACS's.
BOX_SESSIONS = 20
KINDS_WITH_URL = ("genieacs", "webhook")


class Acs(Strict):
    """How to reach one ACS. The URL may hold a password, so it is as secret as the token."""

    kind: AcsKindName
    url: HttpUrl | None = Field(None, repr=False)
    token: Annotated[str, Field(pattern=r"^[!-~]+$")] | None = Field(None, repr=False)
    sessions: Annotated[int, Field(ge=1)]  # Calls that wake a device, at once.

    @property
    def probed(self) -> bool:
        """Whether the prober runs the tests on this ACS's devices."""
        return self.kind != "webhook"


_FILE = TypeAdapter(dict[Name, Acs])
_last_good_reading: dict[Path, dict[str, Acs]] = {}


def configured() -> dict[str, Acs]:
    """Return every ACS by its name.

    While the file is unreadable, as after a typing mistake, a running process keeps what it last read.
    """
    chosen = settings()
    found = {DEFAULT_ACS: default_as(chosen.acs)} if chosen.acs else {}
    if path := chosen.acs_file:
        try:
            found |= read_file(path)
        except SettingError:
            if path not in _last_good_reading:
                raise
            found |= _last_good_reading[path]
    return found | {BOX: Acs(kind="box", sessions=BOX_SESSIONS)}


def choices() -> list[str]:
    """List the names that a definition may use. With no file, `fcc create` needs no FCC_ACS for `default`."""
    return list(configured()) if settings().acs_file else list(BUILT_IN)


def default_as(kind: AcsKindName) -> Acs:
    """Make the ACS named `default`, of this kind, from FCC_ACS_URL and FCC_ACS_TOKEN."""
    chosen = settings()
    return Acs(kind=kind, url=chosen.acs_url, token=chosen.acs_token, sessions=chosen.acs_sessions)


def refuse_unknown(name: str, field: str | None = None) -> None:
    if name not in (known := choices()):
        code = "no_default_acs" if name == DEFAULT_ACS else "unknown_acs"
        raise Refusal(code, field=field, name=name, known=known)


def require(name: str) -> Acs:
    """Return the ACS of this name, or raise a `SettingError` that says which setting lacks it."""
    needs_url = name == DEFAULT_ACS and settings().require("acs") in KINDS_WITH_URL
    if needs_url and (code := _fault_in_url(settings().require("acs_url"))):
        raise SettingError(notice(code, "FCC_ACS_URL").words())
    if acs := configured().get(name):
        return acs
    cause = "does not have" if settings().acs_file else "is not set, and must name a file that has"
    raise SettingError(f"FCC_ACS_FILE {cause} the ACS {name}")


def read_file(path: Path) -> dict[str, Acs]:
    """Read FCC_ACS_FILE, or raise a `SettingError`."""
    _last_good_reading[path] = read_toml("FCC_ACS_FILE", path, _parse)
    return _last_good_reading[path]


def read_toml(setting: str, path: Path, parse: Callable[[dict[str, Any]], T]) -> T:
    """Read the file that a setting names, or raise a `SettingError` that says why and quotes no value."""
    try:
        return parse(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        cause = f"cannot read {path}: {error.strerror}"
    except ValidationError as error:
        cause = describe(error)
    except UnicodeError:
        cause = "save the file as UTF-8"
    except ValueError as error:
        cause = str(error)
    raise SettingError(f"{setting}: {cause}")


def _parse(tables: dict[str, Any]) -> dict[str, Acs]:
    for name, table in tables.items():
        if name in BUILT_IN:
            raise BadValue("acs_name_built_in", name=name)
        if not isinstance(table, dict):
            raise BadValue("acs_without_table", name)
    defaults = {"sessions": settings().acs_sessions}
    found = _FILE.validate_python({name: defaults | table for name, table in tables.items()})
    for name, acs in found.items():
        if acs.kind == BOX:
            raise BadValue("table_for_boxes", name)
        if acs.kind in KINDS_WITH_URL and (code := _fault_in_url(acs.url)):
            raise BadValue(code, f"{name}.url")
    return found


def _fault_in_url(url: str | None) -> str | None:
    """Give a notice's code if httpx could not use this URL. httpx's own error may quote a password."""
    import httpx  # Slow to import, and most commands never get here.

    if url is None:
        return "missing"
    try:
        port = httpx.URL(url).port
    except httpx.InvalidURL:
        return "unusable_url"
    return None if port is None or 0 < port <= 65535 else "unusable_url"

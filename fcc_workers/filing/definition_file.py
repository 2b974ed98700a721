"""A campaign's definition as a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from fcc_models.definition import Definition
from fcc_models.refusal import Refusal, parse


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise Refusal("invalid", f"{path}: not TOML in UTF-8: {error}") from None


def read_definition(path: Path) -> Definition:
    return parse(Definition, read_toml(path))

"""A campaign's definition as a TOML file, which may name a sample file in place of its locations."""

import tomllib
from pathlib import Path
from typing import Any

from fcc_models.definition import Definition
from fcc_models.refusal import Refusal, parse

MAX_BYTES = 20_000_000


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise Refusal("invalid", f"{path}: larger than the limit of {MAX_BYTES // 10**6} MB")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise Refusal("invalid", f"{path}: not TOML in UTF-8: {error}") from None


def read_with_sample(path: Path, *, devices: bool = True) -> dict[str, Any]:
    """The file's keys, with the sample that it names read into `locations`."""
    keys = read_toml(path)
    if "sample" not in keys:
        return keys
    from fcc_workers.filing.sample import read_sample  # Slow to import, and often not needed.

    sample = keys.pop("sample")
    if not isinstance(sample, str) or not sample or not sample.isprintable():
        raise Refusal("invalid", 'sample: must be a file\'s name, such as "sample.xlsx"')
    if "locations" in keys:
        raise Refusal("invalid", "sample, locations: give one or the other")
    return keys | {"locations": read_sample(path.parent / sample, devices=devices)}


def read_definition(path: Path) -> Definition:
    return parse(Definition, read_with_sample(path))

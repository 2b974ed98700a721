"""A campaign's definition as a TOML file, which may name a sample file in place of its locations."""

from typing import Any, NamedTuple

from fcc_models.api.files import NamedFile, SampleWhere
from fcc_models.definition import AnyDefinition, ArchiveDefinition, Definition
from fcc_models.notices import Notice
from fcc_models.refusal import Refusal, parse
from fcc_workers.files.sample import SampleFile, read_sample
from fcc_workers.files.sample_warnings import definition_warnings
from fcc_workers.files.sheet import refuse_faults
from fcc_workers.files.toml_file import read_toml


class DefinitionFile(NamedTuple):
    definition: Definition
    warnings: list[Notice]  # About its sample.


def read_definition(file: NamedFile, sample: NamedFile | None = None) -> DefinitionFile:
    """Read a definition, and its locations from `sample` if it names a sample file."""
    keys, found = read_keys(file, sample)
    definition = parse(Definition, keys)
    return DefinitionFile(definition, definition_warnings(definition, found))


def read_update(file: NamedFile, sample: NamedFile | None = None) -> tuple[AnyDefinition, list[Notice]]:
    """Read an update's definition, and its sample's warnings. One without targets is an archive's."""
    if "targets" in read_toml(file):
        return read_definition(file, sample)
    keys, found = read_keys(file, sample, devices=False)
    definition = parse(ArchiveDefinition, keys)
    return definition, definition_warnings(definition, found)


def sample_name(file: NamedFile) -> str | None:
    """Return the name of the sample file that a definition needs, so that the caller can open it."""
    return _sample_name(read_toml(file))


def read_keys(
    file: NamedFile, sample: NamedFile | None, *, devices: bool = True
) -> tuple[dict[str, Any], SampleFile | None]:
    """Return a definition's keys, with its sample read into `locations`, and that sample if it has one."""
    keys = read_toml(file)
    name, where = _sample_name(keys), _sample_where(keys)
    if not name:
        if sample or "sample_where" in keys:
            raise Refusal("sample_not_named", field="sample")
        return keys, None
    if not sample:
        raise Refusal("sample_not_given", field="sample", file=name)
    found = read_sample(sample, where, devices=devices)
    refuse_faults([(sample.name, fault) for fault in found.faults])
    keys = {key: value for key, value in keys.items() if key not in ("sample", "sample_where")}
    return keys | {"locations": found.locations()}, found


def _sample_name(keys: dict[str, Any]) -> str | None:
    if "sample" not in keys:
        return None
    name = keys["sample"]
    if not isinstance(name, str) or not name or not name.isprintable():
        raise Refusal("not_a_file_name", field="sample")
    if "locations" in keys:
        raise Refusal("sample_and_locations")
    return name


def _sample_where(keys: dict[str, Any]) -> SampleWhere:
    where = keys.get("sample_where", {})
    if not isinstance(where, dict) or any(type(value) not in (str, int) for value in where.values()):
        raise Refusal("bad_sample_where", field="sample_where")
    return where

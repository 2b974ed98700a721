"""The definition file of an update, which may be a live campaign's or an archive's."""

from fcc_models.api.files import NamedFile
from fcc_models.definition import AnyDefinition, ArchiveDefinition
from fcc_models.notices import Notice
from fcc_models.refusal import parse
from fcc_workers.files.definition_file import read_definition, read_keys
from fcc_workers.files.sample_warnings import definition_warnings
from fcc_workers.files.toml_file import read_toml


def read_update(file: NamedFile, sample: NamedFile | None = None) -> tuple[AnyDefinition, list[Notice]]:
    """Return the definition and its sample's warnings. One without targets is read as an archive's."""
    if "targets" in read_toml(file):
        return read_definition(file, sample)
    keys, found = read_keys(file, sample, devices=False)
    definition = parse(ArchiveDefinition, keys)
    return definition, definition_warnings(definition, found)

"""The files that the HTTP API takes as multipart forms, and how they become a service's arguments."""

from collections.abc import Callable, Sequence
from io import SEEK_END
from typing import Annotated, Any, NamedTuple

import fastapi
from pydantic import BaseModel, ConfigDict, PlainValidator
from starlette.datastructures import UploadFile

from fcc_models.api.files import NamedFile
from fcc_models.definition import AnyDefinition
from fcc_models.notices import BadValue, Notice
from fcc_models.refusal import Refusal
from fcc_workers.files.definition_file import read_definition, read_update, sample_name
from fcc_workers.web import body

# The keys of a request that come from its files, so that no field of the form can give them.
FROM_FILES = ("definition", "definitions", "based_on", "sample_where")
# Limits on all the definitions of one request, because they are held in memory together.
MAX_DEFINITION_BYTES, MAX_LOCATIONS_IN_ALL = body.MAX_JSON_BYTES, 100_000


def _uploaded(value: object) -> NamedFile:
    if not isinstance(value, UploadFile):
        raise BadValue("not_a_file")
    return body.named_file(value)


File = Annotated[NamedFile, PlainValidator(_uploaded, json_schema_input_type=fastapi.UploadFile)]


class Read(NamedTuple):
    """A service's arguments as read from an upload, and the warnings that reading its files gave."""

    arguments: dict[str, Any]
    warnings: Sequence[Notice] = ()


class Upload(BaseModel):
    """A form's files. api.py adds the other keys of the service's request as fields."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    def read(self) -> Read:
        return Read(self.given())

    def given(self, *without: str) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.model_fields_set - set(without)}


class SampleUpload(Upload):
    sample: File
    """USAC's sample, as xlsx or CSV."""


class _WithSample(Upload):
    sample: File | None = None
    """The sample that the definition names."""


class ArchiveUpload(_WithSample):
    file: File
    """The archive's definition, in TOML."""
    speed: File
    """PMM's speed file."""
    latency: File
    """PMM's latency file."""


class DefinitionUpload(_WithSample):
    file: File
    """A campaign's definition, in TOML."""

    def read(self) -> Read:
        definition, warnings = read_definition(self.file, self.sample)
        return Read(self.given("file", "sample") | {"definition": definition}, warnings)


class DefinitionsUpload(_WithSample):
    file: list[File]
    """Campaigns' definitions, in TOML."""

    def read(self) -> Read:
        return self._read_each(read_definition)

    def _read_each(
        self, read: Callable[[NamedFile, NamedFile | None], tuple[AnyDefinition, list[Notice]]]
    ) -> Read:
        """Read each definition file. The one sample serves every definition that names a sample."""
        if sum(file.stream.seek(0, SEEK_END) for file in self.file) > MAX_DEFINITION_BYTES:
            raise Refusal("definitions_too_large", field="file", megabytes=MAX_DEFINITION_BYTES // 10**6)
        named = [sample_name(file) for file in self.file]
        if len(set(filter(None, named))) > 1:
            raise Refusal("different_samples", field="file")
        definitions, warnings = list[AnyDefinition](), list[Notice]()
        for file, name in zip(self.file, named, strict=True):
            definition, about_sample = read(file, self.sample if name or not any(named) else None)
            definitions.append(definition)
            warnings += about_sample
            if sum(len(each.locations) for each in definitions) > MAX_LOCATIONS_IN_ALL:
                raise Refusal("too_many_locations_at_once", field="file", limit=MAX_LOCATIONS_IN_ALL)
        return Read(self.given("file", "sample") | {"definitions": definitions}, warnings)


class UpdatesUpload(DefinitionsUpload):
    def read(self) -> Read:
        return self._read_each(read_update)

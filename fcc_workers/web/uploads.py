"""Uploaded files, as multipart forms: which each route takes, and how they become a service's arguments."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from fcc_models.api.files import NamedFile
from fcc_models.definition import AnyDefinition
from fcc_models.notices import Notice
from fcc_models.refusal import Refusal
from fcc_workers.files.definition_file import read_definition, sample_name
from fcc_workers.files.update_file import read_update
from fcc_workers.web import body

MAX_FILES = 100
MAX_FIELDS, MAX_FIELD_BYTES = 100, 256 * 1024  # Of a form's text fields, which are held in memory.
MAX_NAME = 200
Files = Mapping[str, Sequence[NamedFile]]


class Form(NamedTuple):
    fields: list[tuple[str, str]]
    files: Files


class Read(NamedTuple):
    """A service's arguments as read from a request, and the warnings that reading its files gave."""

    arguments: dict[str, Any]
    warnings: Sequence[Notice] = ()


@dataclass(frozen=True)
class Upload:
    """The files that a route takes, and the function that turns them into its service's arguments."""

    files: Mapping[str, str]  # Each field, with what it holds. All but those in `optional` are required.
    read: Callable[[Files], Read]
    optional: Sequence[str] = ("sample",)
    repeated: Sequence[str] = ()

    def arguments(self, given: Files) -> Read:
        """Refuse a file that is unknown, missing or given twice, and read the others."""
        for name, files in given.items():
            if name not in self.files:
                raise Refusal(
                    "invalid", f"{name[:100]!r}: not among this request's files, {', '.join(self.files)}"
                )
            if files[1:] and name not in self.repeated:
                raise Refusal("invalid", f"{name}: give one file, not {len(files)}")
        for name in self.files:
            if name not in given and name not in self.optional:
                raise Refusal(
                    "invalid", f"{name}: missing. Upload it as a file, as with curl -F {name}=@PATH"
                )
        return self.read(given)


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


@asynccontextmanager
async def multipart_form(request: Request, max_fields: int = MAX_FIELDS) -> AsyncIterator[Form]:
    """Read a form whose files are kept on disk, past their first megabyte, until the block ends."""
    parser = MultiPartParser(
        request.headers,
        body.chunks(request, body.MAX_UPLOAD_BYTES),
        max_files=MAX_FILES,
        max_fields=max_fields,
        max_part_size=MAX_FIELD_BYTES,
    )
    try:
        parsed = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise Refusal("invalid", f"body: not a multipart form that we can read: {error}") from None
    except OSError as error:
        raise Refusal("unavailable", f"the upload cannot be kept in TMPDIR: {error.strerror}") from None
    fields, files = [], dict[str, list[NamedFile]]()
    for name, value in parsed.multi_items():
        if not isinstance(value, UploadFile):
            fields.append((name, value))
        elif value.filename or value.size:  # A browser sends a part even where no file was chosen.
            files.setdefault(name, []).append(NamedFile((value.filename or name)[:MAX_NAME], value.file))
    try:
        yield Form(fields, files)
    finally:
        await parsed.close()


def _as_they_are(files: Files) -> Read:
    return Read({name: given[0] for name, given in files.items()})


def _definitions(
    read: Callable[[NamedFile, NamedFile | None], tuple[AnyDefinition, list[Notice]]], files: Files
) -> Read:
    """Read each definition file. The one sample serves every definition that names a sample."""
    sample = files["sample"][0] if "sample" in files else None
    named = [sample_name(file) for file in files["file"]]
    if len(set(filter(None, named))) > 1:
        raise Refusal("invalid", "file: these definitions name different samples, so send each by itself")
    found = [
        read(file, sample if name or not any(named) else None)
        for file, name in zip(files["file"], named, strict=True)
    ]
    return Read({"definitions": [one for one, _ in found]}, [line for _, lines in found for line in lines])


def _definition(files: Files) -> Read:
    return Read({"definition": _definitions(read_definition, files).arguments["definitions"][0]})


_TOML = {"file": "A campaign's definition, in TOML", "sample": "The sample that the definition names"}
DEFINITIONS = Upload(_TOML, partial(_definitions, read_definition), repeated=["file"])
UPDATES = Upload(_TOML, partial(_definitions, read_update), repeated=["file"])
DEFINITION = Upload(_TOML, _definition)
SAMPLE = Upload({"sample": "USAC's sample, as xlsx or CSV"}, _as_they_are, optional=())
ARCHIVE = Upload(_TOML | {"speed": "PMM's speed file", "latency": "PMM's latency file"}, _as_they_are)

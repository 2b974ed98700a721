"""A request's body, refused as soon as it is known to be too large."""

import json
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.types import Message

from fcc_models.api.files import NamedFile
from fcc_models.refusal import Refusal

MAX_JSON_BYTES = 16_000_000
# Parsed JSON takes memory by its number of values. 16 MB of locations has about 200,000 objects.
MAX_JSON_OBJECTS, MAX_JSON_COMMAS = 400_000, 1_000_000
MAX_JSON_KEYS = 1000  # Per JSON object, because pydantic builds an error for each unknown key.
MAX_FORM_BYTES = 16_000
MAX_UPLOAD_BYTES = 500_000_000  # A week of 50 locations is about 12 MB of PMM files.
MAX_FILES = 100
MAX_FIELDS, MAX_FIELD_BYTES = 100, 256 * 1024  # Limits on a form's text fields, which are held in memory.
MAX_FILE_NAME = 200


class TooLarge(HTTPException):
    """FastAPI lets only an HTTPException pass while it reads a body."""

    def __init__(self, limit: int) -> None:
        super().__init__(413)
        self.limit = limit


class _LimitedRequest(Request):
    async def json(self) -> Any:
        sent = await self.body()
        if sent.count(b"[") + sent.count(b"{") > MAX_JSON_OBJECTS or sent.count(b",") > MAX_JSON_COMMAS:
            raise Refusal("too_many_json_values", field="body")
        return json.loads(sent, object_hook=_with_few_keys)


def _with_few_keys(parsed: dict[str, Any]) -> dict[str, Any]:
    if len(parsed) > MAX_JSON_KEYS:
        raise Refusal("too_many_json_keys", field="body", limit=MAX_JSON_KEYS)
    return parsed


def limited(request: Request, limit: int) -> Request:
    """Return the same request, whose body raises `TooLarge` once it is known to be over `limit` bytes."""
    stated, received = int(request.headers.get("content-length", 0)), 0

    async def receive() -> Message:
        nonlocal received
        if stated > limit:
            raise TooLarge(limit)
        message = await request.receive()
        if (received := received + len(message.get("body", b""))) > limit:  # A chunked body states no length.
            raise TooLarge(limit)
        return message

    return _LimitedRequest(request.scope, receive)


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


def named_file(upload: UploadFile) -> NamedFile:
    return NamedFile((upload.filename or "upload")[:MAX_FILE_NAME], upload.file)


async def form(request: Request) -> dict[str, str]:
    """Read a page's form that has no files. Spaces around a value are dropped, except from a password."""
    fields = await limited(request, MAX_FORM_BYTES).form(max_files=0)
    return {name: str(value) if name == "password" else str(value).strip() for name, value in fields.items()}


Form = Annotated[dict[str, str], Depends(form)]

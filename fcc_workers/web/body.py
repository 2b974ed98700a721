"""A request's body, refused as soon as it is known to be too large."""

import json
from collections.abc import AsyncGenerator
from typing import Any
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from fcc_models.refusal import Refusal

MAX_JSON_BYTES = 16_000_000
MAX_FORM_BYTES = 16_000
MAX_UPLOAD_BYTES = 500_000_000  # A week of 50 locations is about 12 MB of PMM files.


async def chunks(request: Request, limit: int) -> AsyncGenerator[bytes, None]:
    """Yield the body as it arrives, and answer 413 once it is known to be over `limit` bytes."""
    too_large = HTTPException(413, f"the body is over {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    try:
        async for chunk in request.stream():  # A chunked body states no length.
            if (size := size + len(chunk)) > limit:
                raise too_large
            yield chunk
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None


async def read(request: Request, limit: int) -> bytes:
    return b"".join([chunk async for chunk in chunks(request, limit)])


async def form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await read(request, MAX_FORM_BYTES)).decode(errors="replace")))


def json_object(sent: bytes) -> dict[str, Any]:
    """Parse a body as JSON whatever its Content-Type says, because `curl -d` says something else."""
    try:
        arguments = json.loads(sent)
    except ValueError as error:
        raise Refusal("invalid", f"body: not JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise Refusal("invalid", 'body: must be a JSON object of arguments, such as {"reports": [...]}')
    return arguments

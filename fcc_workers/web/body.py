"""A request's body, refused as soon as it is known to be too large."""

from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

MAX_JSON_BYTES = 16_000_000
MAX_FORM_BYTES = 4_000


async def json_bytes(request: Request) -> bytes:
    """Whatever its Content-Type says, because `curl -d` says something else."""
    return await _read(request, MAX_JSON_BYTES)


async def form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await _read(request, MAX_FORM_BYTES)).decode(errors="replace")))


async def _read(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"the body is over {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():  # A chunked body states no length.
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return bytes(body)

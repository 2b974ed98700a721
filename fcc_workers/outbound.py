"""Make an HTTP call with one deadline for all of it.

httpx's own timeouts start again with every byte received, so a server that trickles its reply outlasts them.
Only an asynchronous call can be cancelled from outside.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

import anyio
import httpx

_tls_context = cache(httpx.create_ssl_context)  # Loading the certificates takes longer than a call.


def call(
    seconds: float, send: Callable[[httpx.AsyncClient], Awaitable[httpx.Response]], **client_options: Any
) -> httpx.Response:
    """Run `send` on a new client, and raise TimeoutError after `seconds`. No connection is kept open."""

    async def within_deadline() -> httpx.Response:
        client = httpx.AsyncClient(**client_options, verify=_tls_context(), timeout=None)
        async with client, asyncio.timeout(seconds):
            return await send(client)

    return asyncio.run(within_deadline())


def warm_up() -> None:
    """Load what httpx leaves for its first call. That takes about a tenth of a second."""
    httpx.AsyncClient(verify=_tls_context())
    asyncio.run(anyio.sleep(0))

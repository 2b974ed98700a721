"""Make an HTTP call with one deadline for all of it.

httpx's own timeouts start again with every byte received, so a server that trickles its reply outlasts them.
Only an asynchronous call can be cancelled from outside.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import cache
from typing import Any

import anyio
import httpx

from fcc_workers.settings import settings

_tls_context = cache(httpx.create_ssl_context)  # Loading the certificates takes longer than a call.


def call(
    seconds: float, send: Callable[[httpx.AsyncClient], Awaitable[httpx.Response]], **client_options: Any
) -> httpx.Response:
    """Run `send` on a new client, and raise TimeoutError after `seconds`. No connection is kept open."""

    async def within_deadline() -> httpx.Response:
        client = _client(**client_options)
        async with client, asyncio.timeout(seconds):
            return await send(client)

    # Not `asyncio.run`, which waits for its threads, and so for the look-up of a name that never ends.
    with closing(asyncio.new_event_loop()) as loop:
        try:
            return loop.run_until_complete(within_deadline())
        finally:
            loop.run_until_complete(loop.shutdown_asyncgens())


def warm_up() -> None:
    """Load what httpx leaves for its first call. That takes about a tenth of a second."""
    _client()
    asyncio.run(anyio.sleep(0))


def _client(**options: Any) -> httpx.AsyncClient:
    """Ignore HTTP_PROXY and its like: a proxy that is meant for downloads must not see our tokens."""
    proxy = settings().proxy_url
    return httpx.AsyncClient(**options, verify=_tls_context(), timeout=None, proxy=proxy, trust_env=False)


def replace_proxy_variables() -> None:
    """Make the libraries that read HTTP_PROXY and its like, such as Apprise, follow FCC_PROXY_URL too."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        os.environ.pop(name, None)
        os.environ.pop(name.upper(), None)
    if proxy := settings().proxy_url:
        os.environ.update(http_proxy=proxy, https_proxy=proxy)

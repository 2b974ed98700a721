"""Ask the test server what it saw of a practice run's speed test, as a check on the device's own figure.

The test's URL gets a tag that nobody can guess, and `fcc test-server` answers for that tag.
"""

import re
import secrets
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Annotated
from urllib.parse import urlsplit, urlunsplit

import httpx
from pydantic import BaseModel, Field

from fcc_workers import outbound
from fcc_workers.prober.gateway import Diagnostic, Transfer
from fcc_workers.prober.plan import with_parameter
from fcc_workers.prober.state import CompletedCall

ASK_SECONDS = 2
# A longer URL gets no tag. With its tag, size and number, it could pass the 256 characters that routers take.
LONGEST_URL = 195
_TAG = re.compile(r"[?&]tag=(fcc[\w-]{22})(?:#|$)")


@dataclass(frozen=True)
class WitnessedTransfer(Transfer):
    server_mbps: float = 0


class _Testimony(BaseModel):
    bytes: Annotated[int, Field(ge=0, lt=2**63)]
    seconds: Annotated[float, Field(gt=1e-6, lt=1e6)]


def tagged(url: str) -> str:
    """Add a new tag to an HTTP URL that has room for one."""
    return url if len(url) > LONGEST_URL else with_parameter(url, f"tag=fcc{secrets.token_urlsafe(16)}")


def with_testimony(collected: list[CompletedCall]) -> list[CompletedCall]:
    """Add the server's figure to each finished test that has a tag. The servers are asked side by side."""
    with ThreadPoolExecutor(len(collected)) as threads:  # One by one, the waits could outlast the lease.
        asked = {
            call: threads.submit(_ask, call.diagnostic, response)
            for call, response in collected
            if isinstance(response, Transfer) and _TAG.search(call.diagnostic.target)
        }
    return [(call, asked[call].result() if call in asked else response) for call, response in collected]


def _ask(diagnostic: Diagnostic, transfer: Transfer) -> Transfer:
    """Add the server's speed to the transfer, unless the server is not ours or cannot be reached."""
    try:
        scheme, host, *_ = urlsplit(diagnostic.target)
        url = urlunsplit((scheme, host, f"/seen/{_TAG.findall(diagnostic.target)[0]}", "", ""))
        seen = _Testimony.model_validate_json(outbound.call(ASK_SECONDS, partial(_get_short, url)).content)
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError):
        return transfer
    return WitnessedTransfer(**vars(transfer), server_mbps=seen.bytes * 8 / seen.seconds / 1e6)


async def _get_short(url: str, client: httpx.AsyncClient) -> httpx.Response:
    """GET the URL, but read only a short answer. Other test servers may send a huge file for any path."""
    async with client.stream("GET", url) as response:
        if not 0 < int(response.headers.get("content-length", 0)) < 1000:
            raise ValueError("not a test server of ours")
        await response.aread()
    return response

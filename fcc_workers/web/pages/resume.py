"""Where a person carries on after a sign-in or an outage got in the way, and what became of their form."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from fastapi import Request

STOP = "/campaign/stop"  # Its form posts to its own page, so the way back needs no Referer.


class WayBack(NamedTuple):
    address: str
    # "no" if the posted form was surely not stored, or else "unknown". base.html reads it from the address.
    stored: str | None


def way_back(request: Request, code: str) -> WayBack:
    """Lead back to the page that was asked for, or to the one whose form was posted."""
    path, query = request.scope["path"], request.url.query
    if request.method == "GET":
        return WayBack(_local(f"{path}?{query}".removesuffix("?")), request.query_params.get("stored"))
    if path != STOP:
        try:
            _, _, path, query, _ = urlsplit(request.headers.get("referer", "/"))
        except ValueError:
            path, query = "/", ""
    # Once the caller is known, the service may have been reached, and an outage may have hidden its commit.
    stored = "unknown" if code in ("database_error", "database_busy") and request.state.actor else "no"
    kept = [(key, value) for key, value in parse_qsl(query) if key != "stored"]
    if request.scope["path"] in ("/sign-in", "/sign-out"):
        return WayBack(_local(f"{path}?{urlencode(kept)}".removesuffix("?")), None)
    return WayBack(_local(f"{path}?{urlencode([*kept, ('stored', stored)])}"), stored)


def _local(address: str) -> str:
    """Keep an address on this site. A browser reads one that starts with two slashes as another's."""
    return address if re.match(r"/[\w?]", address) else "/"

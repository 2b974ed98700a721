"""The driver for an ACS that runs activations itself: one POST for a batch of commands."""

import json
import logging
import os
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

import httpx
import orjson

from fcc_workers import outbound
from fcc_workers.acs.named import Acs
from fcc_workers.engine.commands import Command, CommandRefused
from fcc_workers.settings import settings

log = logging.getLogger(__name__)

CONNECT_SECONDS = 5
MAX_QUOTED = 200  # Characters of the ACS's reply in an error.
SHARE_OF_LEASE = 0.45  # A call gets this much of a command's lease, so that a second one fits in it too.


class AcsError(Exception):
    """The ACS did not accept the commands. The message never holds its URL, which may hold a secret."""


def send(acs: Acs, commands: Sequence[Command]) -> dict[str, CommandRefused]:
    """Post the commands to the ACS, and return those that it refused, by id."""
    seconds = SHARE_OF_LEASE * settings().command_lease_seconds
    # One command at a time, so that only one parsed definition is in memory.
    body = b'{"commands": [%b]}' % b",".join(orjson.dumps(_fields(command)) for command in commands)
    try:
        response = _post(acs, body, seconds)
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise ConnectionError(f"cannot reach the ACS at its URL: {_why_unreachable(error)}") from None
    except TimeoutError:
        raise AcsError(f"no complete reply from the ACS within {seconds:g} s") from None
    except httpx.HTTPError as error:
        raise AcsError(f"no reply from the ACS: {error!r}") from None
    if not response.is_success:
        raise AcsError(f"the ACS answered {response.status_code}: {_quotable(response.text, acs, commands)}")
    return _refusals(response.content)


def _post(acs: Acs, body: bytes, seconds: float) -> httpx.Response:
    url, headers = str(acs.url), {"Content-Type": "application/json"}
    if acs.token:
        headers["Authorization"] = f"Bearer {acs.token}"
    timeout = httpx.Timeout(None, connect=min(CONNECT_SECONDS, seconds / 2))
    return outbound.call(seconds, lambda http: http.post(url, content=body, headers=headers, timeout=timeout))


def _quotable(reply: str, acs: Acs, commands: Sequence[Command]) -> str:
    """Return the start of an error reply for the logs and pages, without a secret or a subscriber id."""
    # Many servers' error pages quote the path that was asked for, as in "Cannot POST /hook/SECRET".
    url = urlsplit(str(acs.url))
    for secret in filter(None, (acs.token, url.query, url.path.rstrip("/"))):
        reply = reply.replace(secret, "[hidden]")
    start = reply[: 10 * MAX_QUOTED]
    samples = (json.loads(command.definition)["locations"] for command in commands if command.definition)
    ids = {location["subscriber_id"] for sample in samples for location in sample}
    for id in sorted((id for id in ids if id in start), key=len, reverse=True):
        start = re.sub(rf"(?<![^\W_]){re.escape(id)}(?![^\W_])", "[subscriber]", start)
    return start[:MAX_QUOTED]


def _why_unreachable(error: Exception) -> str:
    """Return the system's own reason, such as "Connection refused", which httpx's message leaves out."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ConnectionError) and cause.errno:
            return os.strerror(cause.errno)
        cause = cause.__cause__ or cause.__context__
    return str(error) or "connecting timed out"


def _refusals(body: bytes) -> dict[str, CommandRefused]:
    """Read a reply's `refused` list. An entry that names no command is logged, and the others still count."""
    try:
        entries = json.loads(body)["refused"] or []
    except (ValueError, RecursionError, TypeError, KeyError):
        return {}  # The body is optional, and may be anything.
    refused = {}
    for entry in entries if isinstance(entries, list) else [entries]:
        if isinstance(entry, dict) and isinstance(entry.get("id"), str):
            reason = str(entry.get("reason") or "no reason given")
            refused[entry["id"]] = CommandRefused(reason, retry=entry.get("retry") is not False)
        else:
            log.warning("Ignored an entry of the ACS's `refused` that is not an object with a text `id`")
    return refused


def _fields(command: Command) -> dict[str, object]:
    fields: dict[str, object] = {
        "id": command.id,
        "type": command.type,
        "campaign": command.campaign,
        "activation_id": command.activation_id,
        "seq": command.seq,
    }
    if not command.definition:
        return fields
    definition = orjson.loads(command.definition)
    definition["locations"] = [location for location in definition["locations"] if "device" in location]
    return {**fields, "starts_at": command.starts_at, "ends_at": command.ends_at, "definition": definition}

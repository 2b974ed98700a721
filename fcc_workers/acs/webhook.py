"""The driver for an ACS that runs activations itself: one POST for a batch of commands."""

from collections.abc import Sequence
from functools import cache

import httpx
from pydantic import BaseModel, ValidationError

from fcc_workers.acs.driver import Command
from fcc_workers.settings import settings


class AcsError(Exception):
    """The ACS did not accept the commands. The message never holds its URL, which may hold a secret."""


class Refused(BaseModel):
    id: str
    reason: object = "no reason given"


class Reply(BaseModel):
    refused: list[Refused] = []


def send(commands: Sequence[Command]) -> dict[str, str]:
    token = settings().acs_token
    try:
        response = _client().post(
            settings().require("acs_url"),
            content=f'{{"commands":[{",".join(map(_as_json, commands))}]}}',
            headers={"Content-Type": "application/json"}
            | ({"Authorization": f"Bearer {token}"} if token else {}),
            timeout=0.45 * settings().command_lease_seconds,
        )
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise ConnectionError(f"cannot reach the ACS (FCC_ACS_URL): {error}") from None
    except httpx.HTTPError as error:
        raise AcsError(f"no reply from the ACS: {error!r}") from None
    if not response.is_success:
        raise AcsError(f"the ACS answered {response.status_code}: {response.text[:200]}")
    try:
        return {one.id: str(one.reason) for one in Reply.model_validate_json(response.content).refused}
    except ValidationError:
        return {}  # The body is optional, and may be anything.


@cache
def _client() -> httpx.Client:
    return httpx.Client()


def _as_json(command: Command) -> str:
    """By hand, so that the definition goes out as PostgreSQL gave it. No other value here needs escaping."""
    head = (
        f'"id":"{command.id}","type":"{command.type}","campaign":"{command.campaign}",'
        f'"activation_id":"{command.activation_id}","seq":{command.seq}'
    )
    if command.type == "STOP":
        return f"{{{head}}}"
    span = f'"starts_at":"{command.starts_at.isoformat()}","ends_at":"{command.ends_at.isoformat()}"'
    return f'{{{head},{span},"definition":{command.definition}}}'

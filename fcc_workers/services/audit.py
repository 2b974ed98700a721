"""Write the audit trail: who asked for which change, of which campaign, and what came of it."""

from typing import Any

from pydantic import BaseModel, SecretStr
from pydantic_core import to_jsonable_python
from sqlalchemy import Connection, func, insert

from fcc_models.actor import Actor
from fcc_models.api.files import NamedFile
from fcc_models.definition import CampaignConfig
from fcc_models.fields import storable
from fcc_models.refusal import Refusal
from fcc_models.tables import audit

MAX_MESSAGE = 1000
MAX_NAMED = 10  # Campaigns that the entry of a refusal names.
_ADD = insert(audit).values(at=func.clock_timestamp())


def record(
    tx: Connection, actor: Actor, action: str, request: BaseModel | None, outcome: object = None
) -> None:
    """Add an entry for each campaign concerned, or just one for a refusal.

    `outcome` is the service's response, or its refusal.
    """
    arguments = {name: value for name, value in request or () if value is not None and value is not False}
    if arguments.get("dry_run"):
        return
    detail = {name: to_jsonable_python(value) for name, value in arguments.items() if _is_detail(name, value)}
    detail |= {name: storable(file.name) for name, file in arguments.items() if isinstance(file, NamedFile)}
    # The response knows best: a practice run gets a name of its own, and a study area stands for campaigns.
    names = [storable(name) for name in _campaigns(getattr(outcome, "__dict__", {})) or _campaigns(arguments)]
    if isinstance(outcome, Refusal):
        detail["message"] = storable(outcome.message[:MAX_MESSAGE])
        if len(names) > 1:
            detail |= {"campaigns": names[:MAX_NAMED], "campaign_count": len(names)}
            names = []
    entry = {
        "actor": storable(actor.name),
        "front": actor.front,
        "action": action,
        "reason": arguments.get("reason"),
        "outcome": outcome.error if isinstance(outcome, Refusal) else "ok",
        "detail": detail,
    }
    tx.execute(_ADD, [entry | {"campaign": name} for name in names] or entry)


def _campaigns(fields: dict[str, Any]) -> list[Any]:
    """Find the campaigns' names among the fields of a request or a response."""
    for key in ("campaigns", "campaign", "definitions", "definition"):
        if value := fields.get(key):
            values = value if isinstance(value, list) else [value]
            return [each.name if isinstance(each, CampaignConfig) else each for each in values]
    return []


def _is_detail(name: str, value: object) -> bool:
    """Whether an argument is kept whole: not a secret, a definition, a file, or one with its own column."""
    own_column = name in ("campaign", "campaigns", "definitions", "reason")
    return not own_column and not isinstance(value, BaseModel | SecretStr | NamedFile)

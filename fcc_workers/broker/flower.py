"""Flower's defaults, and what it is shown of a task's arguments and answer.

Subscriber ids must reach neither Flower nor a log. A misspelt request can have one under any key, and a
refusal's message can quote one. So only values under keys that are known to be harmless are shown.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fcc_workers.settings import settings

USER = "fcc"
MAX_SHOWN_CHARACTERS = 1000

_HARMLESS_ARGUMENTS = (
    "campaign",
    "study_area",
    "now",
    "at",
    "request_id",
    "requested_at",
    "woken",
    "route",
    "retried",
)
_COUNTED_ARGUMENTS = ("campaigns", "definitions", "reports", "commands", "only")
_HARMLESS_IN_ANSWERS = (
    *("ok", "error", "code", "campaign", "state", "revision", "scheduled_at", "command_published"),
    *("created", "updated", "accepted", "ignored", "dead_lettered"),
)


def set_defaults() -> None:
    """Set Flower's defaults, however it is started. Its own flags and FLOWER_* variables override them."""
    flower = sys.modules.get("flower.options")  # The `celery` command loads it, and `fcc` does not.
    if flower is None:
        return
    chosen, options = settings(), flower.options
    options.address = chosen.listen  # Flower's own default is every interface.
    options.port = chosen.flower_port
    options.basic_auth = [f"{USER}:{chosen.flower_password}"] if chosen.flower_password else []
    options.max_tasks = 10_000  # Its default of 100,000 takes over 500 MB.
    options.tasks_columns = "name,uuid,state,kwargs,result,exception,received,runtime,worker"
    options.add_parse_callback(lambda: _require_password(options))


def _require_password(options: Any) -> None:
    """End Flower if it would let anyone in. Flower calls this before it reads its own flowerconfig.py."""
    if Path(options.conf).exists():
        options.parse_config_file(options.conf, final=False)
    if not (options.basic_auth or options.auth):
        sys.exit(
            "fcc: FCC_FLOWER_PASSWORD is not set: without one, anyone could use Flower to stop the workers"
        )


def positional(args: Sequence[object]) -> str:
    """Count positional arguments. No task of ours takes any, so nothing is known of what they hold."""
    return f"({len(args)} not shown)" if args else "()"


def arguments(kwargs: Mapping[str, Any]) -> str:
    """Summarise keyword arguments: the harmless values, the campaigns' names, and counts of the rest."""
    shown = {key: kwargs[key] for key in _HARMLESS_ARGUMENTS if isinstance(kwargs.get(key), str | bool)}
    shown |= {key: len(kwargs[key]) for key in _COUNTED_ARGUMENTS if isinstance(kwargs.get(key), list)}
    if hidden := len(kwargs) - len(shown):
        shown["not shown"] = hidden
    if names := _campaign_names(kwargs):
        shown["campaigns"] = names
    return repr(shown)[:MAX_SHOWN_CHARACTERS]


def _campaign_names(kwargs: Mapping[str, Any]) -> list[str]:
    """Find the names in `campaigns` and in definitions, which are models if they came from uploaded files."""
    lists = {key: value for key, value in kwargs.items() if isinstance(value, list)}
    definitions = [kwargs.get("definition"), *lists.get("definitions", ())]
    names = [one.get("name") if isinstance(one, dict) else getattr(one, "name", None) for one in definitions]
    return [name for name in (*lists.get("campaigns", ()), *names) if isinstance(name, str)]


def answer(given: Mapping[str, Any]) -> str:
    """Summarise an answer by its harmless values."""
    return repr({key: given[key] for key in _HARMLESS_IN_ANSWERS if key in given})[:MAX_SHOWN_CHARACTERS]

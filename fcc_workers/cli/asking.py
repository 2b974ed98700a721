"""Calls a service with a command's flags, as the user who runs `fcc`."""

from collections.abc import Iterator
from typing import Any, TypeVar

from fcc_models.api.base import Listing
from fcc_models.refusal import Model, Refusal, parse
from fcc_workers.cli.actor import system_user
from fcc_workers.services.paging import every_item
from fcc_workers.services.service import Service

Answer = TypeVar("Answer")
# The requests' keys that no command takes as a flag.
_NOT_FLAGS = {"campaign", "campaigns", "definition", "definitions", "ids", "name", "password"}
# The requests' lists, each with the flag that is repeated to fill it.
_REPEATED_FLAGS = {"study_areas": "study_area", "locations": "location"}


def ask(service: Service[Any, ..., Answer], *extra: object, **flags: object) -> Answer:
    """Call a service. `flags` are its request's keys, and `extra` is passed on, such as a callback."""
    return service(system_user(), _request(service.request_type, flags), *extra)


def ask_for_all(service: Service[Any, ..., Listing[Answer]], **flags: object) -> Iterator[Answer]:
    """Give the items on all the pages of a list."""
    return every_item(service, system_user(), _request(service.request_type, flags))


def _request(model: type[Model], flags: dict[str, object]) -> Model:
    """Validate the flags. A refusal names the flag at fault, such as `--study-area`, and not its key."""
    try:
        return parse(model, flags)
    except Refusal as refusal:
        key = refusal.notice.field
        if key and key in flags and key not in _NOT_FLAGS:
            flag = "--" + _REPEATED_FLAGS.get(key, key).replace("_", "-")
            raise Refusal(refusal.notice.model_copy(update={"field": flag})) from None
        raise

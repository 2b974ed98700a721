"""What the pages with forms share: reading a posted form into a service's request.

A field is named after its key in the service's request, such as `targets.ping_host`. A refusal's `field` is
that key too, which is how its cause is shown beside the right field.
"""

from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import Request
from pydantic_core import PydanticSerializationError
from starlette.concurrency import run_in_threadpool

from fcc_models.api.files import NamedFile
from fcc_models.refusal import Refusal, parse
from fcc_workers.services.service import Service
from fcc_workers.web import body, session
from fcc_workers.web.views.proposals import MAX_GROUPS, Proposal

Answer = TypeVar("Answer")
Value = TypeVar("Value")

# Each group of a sample has eight fields. The rest is room for the hidden fields that carry the proposal.
_MAX_FIELDS = 10 * MAX_GROUPS


@dataclass(frozen=True)
class Posted:
    action: str  # The value of the button that was pressed.
    typed: dict[str, str]
    files: dict[str, NamedFile]
    # A browser cannot send a file twice, so what was read from it travels from step to step in the form.
    proposal: Proposal | None


def posted_for(service: Service[Any, ..., Any]) -> Callable[[Request], AsyncIterator[Posted]]:
    """Make the dependency that reads a multipart form, once the user's role may call this service."""

    async def read(request: Request) -> AsyncIterator[Posted]:
        await run_in_threadpool(service.authorize, request.state.actor)
        async with body.limited(request, body.MAX_UPLOAD_BYTES).form(
            max_files=body.MAX_FILES, max_fields=_MAX_FIELDS, max_part_size=body.MAX_FIELD_BYTES
        ) as form:
            typed = {name: value.strip() for name, value in form.items() if isinstance(value, str)}
            session.posted_here(request, typed)
            typed.pop("csrf", None)
            typed.pop("proposal", None)
            carried = "".join(part for part in form.getlist("proposal") if isinstance(part, str))
            # A browser sends a part even where no file was chosen.
            chosen = {
                name: part for name, part in form.items() if not isinstance(part, str) and part.filename
            }
            files = {name: body.named_file(part) for name, part in chosen.items()}
            yield Posted(typed.pop("action", ""), typed, files, await run_in_threadpool(_proposal, carried))

    return read


def _proposal(carried: str) -> Proposal | None:
    if not carried:
        return None
    try:
        proposal = Proposal.model_validate_json(carried)
        proposal.as_json()  # Puts its notices into words, which fails if one has an unknown code.
        return proposal
    except (LookupError, TypeError, ValueError, PydanticSerializationError):
        raise Refusal("form_damaged") from None


def filled(given: Mapping[str, Value]) -> dict[str, Value]:
    """Drop the fields that were left empty, so that the request's defaults apply."""
    return {name: value for name, value in given.items() if value}


def filled_in(form: Mapping[str, str], *names: str) -> dict[str, str]:
    """Pick these fields of a form, except those that were left empty."""
    return filled({name: form.get(name, "") for name in names})


def under(typed: Mapping[str, str], prefix: str = "") -> dict[str, str]:
    """Collect the filled fields directly under a prefix, such as `targets.`, without that prefix."""
    inside = {name.removeprefix(prefix): value for name, value in typed.items() if name.startswith(prefix)}
    return filled({name: value for name, value in inside.items() if "." not in name})


def ask(request: Request, service: Service[Any, ..., Answer], arguments: Mapping[str, Any]) -> Answer:
    """Call a service that changes nothing, with arguments that were typed."""
    with service.reading_input(request.state.actor):
        checked = parse(service.request_type, arguments, from_text=True)
    return service(request.state.actor, checked)

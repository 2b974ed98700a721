"""Stored jobs: a preflight or an archive that a worker carries out, and the caller polls."""

from typing import Annotated, Any, Literal

from pydantic import Field

from fcc_models.api.base import IsoInstant, Ok
from fcc_models.fields import Strict


class JobRequest(Strict):
    id: Annotated[int, Field(ge=1, lt=2**63)]


class Job(Ok):
    id: int
    service: str
    """`preflight` or `archive`."""
    campaign: str | None
    """The campaign of a preflight. An archive's campaign is named in `answer`."""
    state: Literal["queued", "running", "done", "failed"]
    created_at: IsoInstant
    done: int
    total: int | None
    """Locations or rows, of which `done` are done."""
    answer: dict[str, Any] | None
    """Once it is done, what the command's `--json` gives. Once it has failed, the refusal."""

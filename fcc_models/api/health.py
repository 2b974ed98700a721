"""Whether the system is at work, and what keeps failing."""

from datetime import datetime

from fcc_models.api.base import Ok, Response
from fcc_models.api.campaigns import StoredFailure


class Health(Response):
    ok: bool
    reasons: list[str]


class ListedProblem(Response):
    kind: str
    """One of the kinds in the runbook, such as `idle_window`."""
    campaign: str | None
    locations: list[str]
    study_area: str | None
    quarter: str | None
    text: str


class ListedFailure(StoredFailure):
    campaign: str
    stage: str
    """`transition`, `command` or `probe`."""
    failed_at: datetime


class Retried(Ok):
    retried: int


class BrokenInvariant(Response):
    invariant: str
    campaigns: list[str]


class Checked(Response):
    ok: bool
    checked: int
    """How many invariants were tested."""
    broken: list[BrokenInvariant]

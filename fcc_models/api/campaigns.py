"""Activating, pausing and stopping campaigns, and reading what they do."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from fcc_models.api.base import IsoInstant, Named, Ok, Paged, Reason, Response
from fcc_models.fields import Id, Instant
from fcc_models.machines import activation
from fcc_models.machines.campaign import State
from fcc_models.notices import BadValue

Verb = Literal["activate", "pause", "stop"]


class Request(Named):
    """A request to pause or stop a campaign."""

    request_id: Id | None = None
    requested_at: Instant | None = None
    reason: Reason | None = None


class Activate(Request):
    now: bool | None = None
    at: Instant | None = None

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if self.now and self.at:
            raise BadValue("now_and_at")
        return self


class Moved(Ok):
    """Where an activate, a pause or a stop has left the campaign."""

    campaign: str
    state: State
    scheduled_at: IsoInstant | None
    command_published: bool
    """Whether a command went into the outbox."""

    @property
    def may_have_commands(self) -> bool:
        return self.command_published


class StoredFailure(Response):
    """An error that keeps one campaign's transition or command from succeeding."""

    message: str
    traceback: str
    count: int


class ActivationStatus(Response):
    id: str
    state: activation.State
    stop_reason: activation.Reason | None
    command_seq: int
    """The `seq` of the activation's latest command, or 0 before its first."""
    starts_at: IsoInstant
    ends_at: IsoInstant
    started_at: IsoInstant | None
    stopped_at: IsoInstant | None
    finished_at: IsoInstant | None
    results: int


class Status(Ok):
    campaign: str
    state: State
    revision: int
    scheduled_at: IsoInstant | None
    failure: StoredFailure | None
    activations: list[ActivationStatus]
    """The latest 100, in the order they were made."""


class Summary(Response):
    """What a person needs to know before steering a campaign."""

    campaign: str
    state: State
    revision: int
    practice: bool
    timezone: str
    next_run: str
    """In words: when it runs next, or that nothing will run."""
    allowed: list[Verb]
    """The requests that its state allows."""


class ListCampaigns(Paged):
    all: bool = False  # Retired campaigns too.


class ListedCampaign(Response):
    campaign: str
    state: State
    scheduled_at: datetime | None
    retired_at: datetime | None = Field(None, exclude_if=lambda instant: instant is None)
    timezone: str = Field(exclude=True)  # For showing that instant to people.
    study_area: str | None = Field(None, exclude_if=lambda area: area is None)


class Transition(Response):
    """One row of a campaign's history."""

    at: datetime
    activation_id: str | None
    """Null for a transition of the campaign itself."""
    event: str
    from_state: str | None
    to_state: str
    cause: str
    actor: str | None
    """The user or token that asked. Null where a tick or the ACS caused it."""
    detail: str | None

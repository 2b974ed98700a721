"""The answers' shapes, for the OpenAPI document. The tests hold the real answers to them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from fcc_models.machines.activation import Reason
from fcc_models.machines.activation import State as ActivationState
from fcc_models.machines.campaign import State
from fcc_models.refusal import Error


class Refused(BaseModel):
    ok: Literal[False]
    error: Literal[Error, "unauthorized", "too_large", "unavailable"]
    message: str
    state: State | None = None


class Ok(BaseModel):
    ok: Literal[True]


class Created(Ok):
    created: list[str] = Field(description="The names that are new.")


class Updated(Ok):
    updated: list[str] = Field(description="The names that got a new revision.")


class Moved(Ok):
    campaign: str
    state: State
    scheduled_at: datetime | None
    command_published: bool = Field(description="Whether a command went into the outbox.")
    commandPublished: bool = Field(description="The same.")


class Failure(BaseModel):
    message: str
    traceback: str
    count: int


class Activation(BaseModel):
    id: str
    state: ActivationState
    stop_reason: Reason | None
    command_seq: int = Field(description="Of its latest command; 0 before the first.")
    starts_at: datetime
    ends_at: datetime
    started_at: datetime | None
    stopped_at: datetime | None
    finished_at: datetime | None
    results: int


class Status(Ok):
    campaign: str
    state: State
    revision: int
    scheduled_at: datetime | None
    failure: Failure | None
    activations: list[Activation] = Field(description="The latest 100, in the order they were made.")


class Rejected(BaseModel):
    index: int
    reason: str


class Ingested(Ok):
    accepted: int
    ignored: int
    dead_lettered: int
    rejected: list[Rejected]


class Health(BaseModel):
    ok: bool
    reasons: list[str]

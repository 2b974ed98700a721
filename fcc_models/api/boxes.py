"""Test boxes: what an operator asks about them, and what a box and `fcc serve` say to each other.

A box never updates itself, so what one says here must be understood by every later release.
"""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from fcc_models.api.base import IsoInstant, Ok, Reason, Response
from fcc_models.fields import Name, Strict, storable
from fcc_models.reports import Kind

Words = Annotated[str, Field(max_length=500), AfterValidator(storable)]
Count = Annotated[int, Field(ge=0, lt=2**64)]
Elapsed = Annotated[float, Field(ge=0, lt=2**32)]


class BoxName(Strict):
    """A request about one box."""

    name: Name
    reason: Reason | None = None


class NewBox(BoxName):
    url: Annotated[str, Field(max_length=500, pattern=r"^https://[!-~]+$")] | None = None
    """Where the box reaches `fcc serve`, for the lines that install it."""


class AddedBox(Ok):
    token: str
    """Shown this once. Only its hash is stored."""
    install: str
    """The shell's lines that install the box as a service. They hold the token."""


class BoxSummary(Response):
    name: str
    last_seen: IsoInstant | None
    version: str | None = None
    link_mbps: int | None = None
    """The speed of its port, if it knows."""
    wifi: bool | None = None
    silent: bool
    """It has missed the call that a working box makes every minute."""


class _FromBox(BaseModel):
    """Keys that we do not know are ignored, as they come from a newer box."""

    model_config = ConfigDict(allow_inf_nan=False)


class BoxCounters(_FromBox):
    received: Count
    sent: Count
    at: Elapsed  # Seconds since the box's machine started.


class BoxStatus(_FromBox):
    run: Words  # New each time the program starts.
    version: Words
    model: Words | None = None
    wifi: bool | None = None
    link_mbps: Count | None = None
    has_ping: bool = True
    allows_private: bool = False
    counters: BoxCounters | None = None  # Of the interface that carries the home's traffic, if it was told.
    running: Count | None = None  # The number of the order that it is at.


class BoxOutcome(_FromBox):
    """A ping's `milliseconds`, which are null if it was lost, a transfer's two figures, or a failure."""

    number: Count
    milliseconds: Elapsed | None = None
    bytes: Count | None = None
    seconds: Elapsed | None = None
    failure: Literal["late", "refused", "failed"] | None = None  # After the first two, nothing was sent.
    detail: Words = ""


class BoxCall(BoxStatus):
    outcome: BoxOutcome | None = None


class BoxOrder(Response):
    """All that a box is ever told. It holds nothing of a campaign, a location or a subscriber."""

    number: int
    kind: Kind
    target: str
    seconds: float
    within: float  # The test must begin within these seconds of the call, or never.


class BoxAnswer(Response):
    order: BoxOrder | None = None
    stop: bool = False  # End the running test.

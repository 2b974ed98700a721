"""What is posted to FCC_EVENTS_URL."""

from typing import Literal

from fcc_models.api.base import IsoInstant, Response


class ActivationEnded(Response):
    id: str
    """The same in every repeat of this event."""
    type: Literal["activation.ended"] = "activation.ended"
    campaign: str
    activation_id: str
    state: str
    stop_reason: str | None
    at: IsoInstant

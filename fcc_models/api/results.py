"""Single tests, as people read them."""

from fcc_models.api.base import IsoInstant, Paged, Response
from fcc_models.fields import Day, Id
from fcc_models.reports import Kind, Status


class ResultsRequest(Paged):
    campaign: Id | None = None
    location: Id | None = None
    subscriber: Id | None = None
    evening: Day | None = None
    """A day in the campaign's time zone."""
    kind: Kind | None = None
    status: Status | None = None


class ListedResult(Response):
    campaign: str
    location_id: str
    subscriber_id: str
    acs: str | None
    """The ACS that measured it. Null for an imported result."""
    kind: Kind
    status: Status
    started_at: IsoInstant
    """In the campaign's time zone."""
    mbps: float | None
    latency_ms: float | None
    threshold: float
    """The Mbit/s to reach, or the milliseconds to stay within."""
    met: bool | None
    """Null unless the status is `ok`."""
    cause: str | None
    """Why it has no measurement, or how many of a ping's packets were lost."""
    detail: str | None

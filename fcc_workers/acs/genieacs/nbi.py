"""GenieACS's northbound interface. A failed request or an unexpected answer raises `NbiError`."""

import json
import math
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from fcc_models.refusal import Refusal
from fcc_workers import outbound
from fcc_workers.prober.gateway import Cause, Failure

Document = dict[str, Any]
DOCUMENTS = TypeAdapter(list[Document])


class NbiError(Exception):
    """A request to the NBI failed. The message says how, and holds no credentials."""

    @property
    def failure(self) -> Failure:
        return Failure(Cause.ACS_UNREACHABLE, str(self))


class NoAnswer(NbiError):
    """A request may have gone out and got no proper answer, so it may still take effect."""


@contextmanager
def refusing_errors() -> Iterator[None]:
    """Turn a failed request into a refusal, for work that a user is waiting for."""
    try:
        yield
    except NbiError as error:
        raise Refusal("genieacs_failed", cause=error) from None


class Record(BaseModel, extra="allow", frozen=True):
    """A row of any of GenieACS's collections."""

    id: str = Field(alias="_id")


R = TypeVar("R", bound=Record)


@dataclass
class Nbi:
    """A client of one GenieACS. It keeps no connection open, so threads and forked processes can share it."""

    client_options: dict[str, Any] = field(repr=False)
    timeout: float = 5  # For one request, from connecting to the answer's last byte.
    deadline: float = math.inf  # For all requests, by the monotonic clock.
    skew: timedelta = timedelta()  # How far GenieACS's clock is ahead of ours.

    @classmethod
    def at(cls, url: str, token: str | None = None, timeout: float = timeout) -> Self:
        address = httpx.URL(url)
        options = {
            "base_url": address.copy_with(userinfo=b""),  # httpx logs the URL of every request.
            "auth": (address.username, address.password) if address.userinfo else None,
            "headers": {"Authorization": f"Bearer {token}"} if token else {},
        }
        return cls(options, timeout)

    def within(self, seconds: float) -> Self:
        """Return a copy whose requests must all have ended within these seconds."""
        return replace(self, deadline=time.monotonic() + seconds)

    def now(self) -> datetime:
        """Estimate the time on GenieACS's clock from its last answer. Tasks expire by that clock."""
        return datetime.now(UTC) + self.skew

    def send(
        self,
        method: str,
        *path: str,
        expect: Container[int] = (200,),
        extra_seconds: float = 0,
        **options: Any,
    ) -> httpx.Response:
        """Make one request. A device's id is percent-encoded already, and the NBI wants it encoded again."""
        seconds = min(self.timeout + extra_seconds, self.deadline - time.monotonic())
        if seconds <= 0:
            raise NbiError("the NBI is too slow")
        url, sent_at = "/".join(quote(part, safe=":") for part in path), datetime.now(UTC)
        try:
            response = outbound.call(
                seconds, lambda http: http.request(method, url, **options), **self.client_options
            )
        except httpx.ConnectError as error:
            raise NbiError(f"cannot connect to the ACS's URL: {error}") from None
        except TimeoutError:
            raise NoAnswer(f"the NBI gave no answer in {seconds:.2g} s") from None
        except httpx.HTTPError as error:
            raise NoAnswer(f"the NBI's answer broke off ({type(error).__name__})") from None
        if response.status_code in (401, 403):
            raise NbiError(f"the NBI answered {response.status_code}: check the ACS's token")
        if response.status_code not in expect:
            # A proxy's 502 or 504 says nothing of what GenieACS did.
            failure = NoAnswer if response.is_server_error else NbiError
            raise failure(f"the NBI answered {response.status_code} to {method} /{path[0]}")
        self._update_skew(response, sent_at)
        return response

    def find(self, collection: str, shape: type[R], query: Document, projection: str = "") -> list[R]:
        """Return the rows that match a MongoDB query, cut down to the projection's comma-separated paths."""
        parameters = {"query": json.dumps(query)} | ({"projection": projection} if projection else {})
        body = self.send("GET", collection, params=parameters).content
        try:
            return [shape.model_validate(document) for document in DOCUMENTS.validate_json(body)]
        except ValidationError:
            raise NbiError("the answer is not GenieACS's: the ACS's URL must name its NBI") from None

    def _update_skew(self, response: httpx.Response, sent_at: datetime) -> None:
        """Set the skew to the smallest that explains the answer's Date header, which has whole seconds."""
        try:
            date = parsedate_to_datetime(response.headers.get("Date", "")).replace(tzinfo=UTC)
        except ValueError:
            return
        least, most = date - datetime.now(UTC), date + timedelta(seconds=1) - sent_at
        self.skew = min(max(timedelta(), least), most)

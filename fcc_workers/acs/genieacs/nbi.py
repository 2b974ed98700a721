"""GenieACS's northbound interface. Whatever is not an answer that GenieACS would give raises `NbiError`."""

import json
import math
import time
from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from fcc_workers.settings import settings

Document = dict[str, Any]
DOCUMENTS = TypeAdapter(list[Document])


class NbiError(Exception):
    """The message says what went wrong, and holds no credentials."""


class NoAnswer(NbiError):
    """The request went out, so it may still take effect."""


class Record(BaseModel, extra="allow", frozen=True):
    """A row of any of GenieACS's collections."""

    id: str = Field(alias="_id")


R = TypeVar("R", bound=Record)


@dataclass
class Nbi:
    client: httpx.Client
    timeout: float = 5
    deadline: float = math.inf
    skew: timedelta = timedelta()

    @classmethod
    def at(cls, url: str, token: str | None = None, timeout: float = timeout) -> Self:
        address = httpx.URL(url)
        client = httpx.Client(
            # httpx logs the URL of every request.
            base_url=address.copy_with(userinfo=b""),
            auth=(address.username, address.password) if address.userinfo else None,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            # GenieACS closes a connection after five idle seconds: never race it for one.
            limits=httpx.Limits(keepalive_expiry=2),
        )
        return cls(client, timeout)

    @classmethod
    def from_settings(cls) -> Self:
        return cls.at(settings().require("acs_url"), settings().acs_token)

    def within(self, seconds: float) -> Self:
        """For one thread's run of requests, which together may take this long."""
        return replace(self, deadline=time.monotonic() + seconds)

    def now(self) -> datetime:
        """By GenieACS's clock, as far as its last answer told: it judges a task's expiry by that."""
        return datetime.now(UTC) + self.skew

    def send(
        self, method: str, *path: str, expect: Container[int] = (200,), patience: float = 0, **options: Any
    ) -> httpx.Response:
        """Device ids are percent-encoded already, and are encoded again here like any other text."""
        seconds = min(self.timeout + patience, self.deadline - time.monotonic())
        if seconds <= 0:
            raise NbiError("the NBI is too slow")
        url, sent_at = "/".join(quote(part, safe=":") for part in path), datetime.now(UTC)
        try:
            response = self.client.request(method, url, timeout=seconds, **options)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise NbiError(f"cannot connect to FCC_ACS_URL: {error}") from None
        except httpx.TimeoutException:
            raise NoAnswer(f"the NBI gave no answer in {seconds:.2g} s") from None
        except httpx.HTTPError as error:
            raise NoAnswer(f"the NBI's answer broke off ({type(error).__name__})") from None
        if response.status_code in (401, 403):
            raise NbiError(f"the NBI answered {response.status_code}: check FCC_ACS_TOKEN")
        if response.status_code not in expect:
            # A proxy's 502 or 504 says nothing of what GenieACS did.
            failure = NoAnswer if response.is_server_error else NbiError
            raise failure(f"the NBI answered {response.status_code} to {method} /{path[0]}")
        self._set_clock(response, sent_at)
        return response

    def find(self, collection: str, shape: type[R], query: Document, projection: str = "") -> list[R]:
        parameters = {"query": json.dumps(query)} | ({"projection": projection} if projection else {})
        body = self.send("GET", collection, params=parameters).content
        try:
            return [shape.model_validate(document) for document in DOCUMENTS.validate_json(body)]
        except ValidationError:
            raise NbiError("the answer is not GenieACS's: FCC_ACS_URL must name its NBI") from None

    def _set_clock(self, response: httpx.Response, sent_at: datetime) -> None:
        """The least correction that explains the answer's date, which is cut to whole seconds."""
        try:
            date = parsedate_to_datetime(response.headers.get("Date", "")).replace(tzinfo=UTC)
        except ValueError:
            return
        least, most = date - datetime.now(UTC), date + timedelta(seconds=1) - sent_at
        self.skew = min(max(timedelta(), least), most)

"""GenieACS's northbound interface. Whatever is not an answer that GenieACS would give raises `NbiError`."""

import json
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from fcc_workers.settings import settings

Document = dict[str, Any]
DOCUMENTS = TypeAdapter(list[Document])
TIMEOUT_SECONDS = 5


class NbiError(Exception):
    """The message says what went wrong, and holds no credentials."""


class NoAnswer(NbiError):
    """The request went out, so it may still take effect."""


class Record(BaseModel, extra="allow", frozen=True):
    """A row of any of GenieACS's collections."""

    id: str = Field(alias="_id")


R = TypeVar("R", bound=Record)


class Nbi:
    def __init__(self, url: str, token: str | None = None, timeout: float = TIMEOUT_SECONDS) -> None:
        address = httpx.URL(url)
        self.timeout = timeout
        self.client = httpx.Client(
            # httpx logs the URL of every request.
            base_url=address.copy_with(userinfo=b""),
            auth=(address.username, address.password) if address.userinfo else None,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            # GenieACS closes a connection after five idle seconds: never race it for one.
            limits=httpx.Limits(keepalive_expiry=2),
        )

    @classmethod
    def from_settings(cls) -> "Nbi":
        return cls(settings().require("acs_url"), settings().acs_token)

    def send(
        self, method: str, *path: str, expect: Container[int] = (200,), patience: float = 0, **options: Any
    ) -> httpx.Response:
        """Device ids are percent-encoded already, and are encoded again here like any other text."""
        url, seconds = "/".join(quote(part, safe=":") for part in path), self.timeout + patience
        try:
            response = self.client.request(method, url, timeout=seconds, **options)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise NbiError(f"cannot connect to FCC_ACS_URL: {error}") from None
        except httpx.TimeoutException:
            raise NoAnswer(f"the NBI gave no answer in {seconds:g} s") from None
        except httpx.HTTPError as error:
            raise NoAnswer(f"the NBI's answer broke off ({type(error).__name__})") from None
        if response.status_code in (401, 403):
            raise NbiError(f"the NBI answered {response.status_code}: check FCC_ACS_TOKEN")
        if response.status_code not in expect:
            # A proxy's 502 or 504 says nothing of what GenieACS did.
            failure = NoAnswer if response.is_server_error else NbiError
            raise failure(f"the NBI answered {response.status_code} to {method} /{path[0]}")
        return response

    def find(self, collection: str, shape: type[R], query: Document, projection: str = "") -> list[R]:
        parameters = {"query": json.dumps(query)} | ({"projection": projection} if projection else {})
        with understood():
            documents = DOCUMENTS.validate_json(self.send("GET", collection, params=parameters).content)
            return [shape.model_validate(document) for document in documents]


@contextmanager
def understood() -> Iterator[None]:
    try:
        yield
    except ValidationError:
        raise NoAnswer("the answer is not GenieACS's: FCC_ACS_URL must name its NBI") from None

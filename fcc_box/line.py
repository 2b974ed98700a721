"""The box's one connection to `fcc serve`. It stays open, as a TLS handshake costs more than many calls."""

from __future__ import annotations

import json
import socket
import ssl
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from fcc_box.safety import Declined, is_private, resolve

CONNECT_SECONDS = 5
LONGEST_ANSWER = 10_000


class Line:
    def __init__(self, url: str, token: str, allow_private: bool) -> None:
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError as error:
            raise Declined(error) from None
        if not parts.hostname or parts.scheme not in (("https", "http") if allow_private else ("https",)):
            raise Declined(
                "must begin with https://, or with --allow-private be http:// at a private address"
            )
        self.tls = ssl.create_default_context() if parts.scheme == "https" else None
        self.http = HTTPConnection(parts.hostname, port or (443 if self.tls else 80))
        self.path = f"{parts.path.rstrip('/')}/box/call"
        self.headers = {
            "Host": parts.netloc.rpartition("@")[2],
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
        }

    def call(self, message: dict[str, Any], seconds: float) -> dict[str, Any]:
        """Send a message, and wait this long for its answer. A redirect is an error like any other."""
        try:
            self.http.sock = self.http.sock or self._connect()
            self.http.sock.settimeout(seconds)
            self.http.request("POST", self.path, json.dumps(message).encode(), self.headers)
            response = self.http.getresponse()
            body = response.read(LONGEST_ANSWER)
            if response.status == 401:
                raise Declined("the server does not know this token: the box was removed, or never added")
            if response.status != 200:
                raise HTTPException(f"the server answered HTTP {response.status}")
            return dict(json.loads(body))
        except Exception:
            self.http.close()
            raise

    def _connect(self) -> socket.socket:
        host = self.http.host
        if not self.tls:
            address = resolve(host)
            if not is_private(address):
                raise Declined(f"{address} is not a private address, so --url must begin with https://")
            host = str(address)
        connection = socket.create_connection((host, self.http.port), CONNECT_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        # A line that was cut, or a router that has forgotten us, then shows within seconds of a call.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 10_000)
        return self.tls.wrap_socket(connection, server_hostname=host) if self.tls else connection

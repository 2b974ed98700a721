"""Finds out whether a test server answers an upload before it has all of it, which stops a router's clock."""

import re
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

ANNOUNCED_BYTES, SENT_BYTES = 500_000, 1000
WAIT_SECONDS = 1.5  # To connect, and again for an answer.


def answers_early(url: str) -> bool:
    """Begin an upload that is never finished, and say whether the server reports success all the same.

    A server that cannot be reached, or that refuses us, is not blamed: many admit only subscribers.
    """
    try:
        address = urlsplit(url.replace("{bytes}", str(ANNOUNCED_BYTES)))
        if address.scheme != "http":
            return False
        path = address._replace(scheme="", netloc="", fragment="").geturl() or "/"
        with closing(HTTPConnection(address.hostname or "", address.port, WAIT_SECONDS)) as connection:
            connection.request("PUT", path, bytes(SENT_BYTES), {"Content-Length": str(ANNOUNCED_BYTES)})
            return bool(re.match(rb"HTTP/\S+ 2", connection.sock.recv(64)))
    except (OSError, ValueError, HTTPException):
        return False

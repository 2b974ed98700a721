"""Answer one request: a download, an upload, or the question what the server saw of a test."""

import json
import os
import re
import socket
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qs

from fcc_workers.test_server.witness import SeenTransfer

BLOCK_BYTES = 256 * 1024
SIZED = re.compile(r"/download/([0-9]{1,20})")
TIMED = re.compile(r".*/dntimebasedmode_([0-9]{1,3})\.txt")  # TR-143's name, in any folder.
UPLOAD = re.compile(r"/upload(/.*)?|.*/uptimebasedmode_[0-9]{1,3}\.txt")
SEEN = re.compile(r"/seen/(.+)")
# Linux's `struct tcp_info`, of which we read the state and the bytes that the other end has acknowledged.
TCP_INFO = struct.Struct("B119xQ")
FIN_WAIT1 = 4  # The state in which our last bytes are still on their way.


@cache
def noise() -> memoryview:
    """The random bytes that downloads repeat: too many for a compressor on the way to see the repeats."""
    return memoryview(os.urandom(64 * BLOCK_BYTES))


class TransferHandler(BaseHTTPRequestHandler):
    server: Any  # A `SpeedServer`.
    protocol_version = "HTTP/1.1"
    error_content_type, error_message_format = "text/plain", "%(message)s\n"

    def do_GET(self) -> None:
        path, limits = self.path.partition("?")[0], self.server.limits
        if sized := SIZED.fullmatch(path):
            if int(sized[1]) > limits.bytes:
                return self.send_error(HTTPStatus.BAD_REQUEST, f"At most {limits.bytes} bytes")
            return self._download(size=int(sized[1]))
        if timed := TIMED.fullmatch(path):
            if int(timed[1]) >= limits.seconds:
                return self.send_error(HTTPStatus.BAD_REQUEST, f"Under {limits.seconds:g} seconds")
            return self._download(seconds=int(timed[1]))
        if asked := SEEN.fullmatch(path):
            return self._testify(asked[1])
        return self.send_error(HTTPStatus.NOT_FOUND, "Try /download/1000000")

    def do_PUT(self) -> None:
        """Discard an upload, and answer after its last byte, because the device's clock stops then."""
        if not UPLOAD.fullmatch(self.path.partition("?")[0]):
            return self.send_error(HTTPStatus.NOT_FOUND, "Try /upload")
        self.received = 0
        try:
            with self._witnessed(lambda: self.received):
                self._discard_body()
        except ValueError:
            return self.send_error(HTTPStatus.BAD_REQUEST, "A length is not a number")
        except OverflowError:
            return self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        return self._begin_answer(0)

    do_POST = do_PUT

    def _download(self, size: int | None = None, seconds: float = float("inf")) -> None:
        self._begin_answer(size)
        left, until = self.server.limits.bytes if size is None else size, time.monotonic() + seconds
        # Without this, megabytes would still wait in the socket when the time is up.
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, BLOCK_BYTES)
        with self._witnessed(lambda: self._tcp_info()[1]):
            offset = 0
            while left and time.monotonic() < until:
                sent = self.connection.send(noise()[offset : offset + min(left, BLOCK_BYTES)])
                left, offset = left - sent, (offset + sent) % len(noise())
            self.connection.shutdown(socket.SHUT_WR)
            until = time.monotonic() + self.server.limits.silent_seconds
            while self._tcp_info()[0] == FIN_WAIT1 and time.monotonic() < until:
                time.sleep(0.005)

    def _discard_body(self) -> None:
        self.buffer = memoryview(bytearray(BLOCK_BYTES))
        if self.headers.get("Transfer-Encoding", "").lower() == "chunked":
            while size := int(self._line().partition(b";")[0], 16):
                self._discard(size)
                self._line()
            while self._line().strip():  # The trailer.
                pass
        elif "Content-Length" in self.headers:
            self._discard(int(self.headers["Content-Length"]))
        else:  # An upload by time may state no length, and end by closing its half of the connection.
            while self.received < self.server.limits.bytes and self._receive(BLOCK_BYTES):
                pass

    def _discard(self, size: int) -> None:
        end = self.received + size
        if not self.received <= end <= self.server.limits.bytes:
            raise OverflowError if size > 0 else ValueError
        while self.received < end:
            if not self._receive(end - self.received):
                raise ConnectionAbortedError

    def _receive(self, most: int) -> int:
        count = self.rfile.readinto1(self.buffer[:most])
        self.received += count
        return count

    def _line(self) -> bytes:
        return self.rfile.readline(1000)

    def _testify(self, tag: str) -> None:
        until = time.monotonic() + 1  # The device may have reported before its last packet got here.
        while self.server.witness.is_open(tag) and time.monotonic() < until:
            time.sleep(0.01)
        if not (seen := self.server.witness.seen(tag)):
            self.send_error(HTTPStatus.NOT_FOUND, "No finished test has this tag")
            return
        body = json.dumps({"bytes": seen.bytes, "seconds": seen.ended - seen.began}).encode()
        self._begin_answer(len(body), "application/json")
        self.connection.sendall(body)

    @contextmanager
    def _witnessed(self, arrived: Callable[[], int]) -> Iterator[None]:
        """Note the transfer under its URL's tag, also if the device hangs up on it."""
        tag, began = parse_qs(self.path.partition("?")[2]).get("tag", [""])[0], time.monotonic()
        self.server.witness.begin(tag)
        silence = 0  # Seconds spent waiting for a device that fell silent, which are no part of its test.
        try:
            yield
        except TimeoutError:
            silence = self.server.limits.silent_seconds
            raise
        finally:
            self.server.witness.end(tag, SeenTransfer(arrived(), began, time.monotonic() - silence))

    def _tcp_info(self) -> tuple[int, int]:
        return TCP_INFO.unpack(self.connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, TCP_INFO.size))

    def _begin_answer(self, length: int | None, content_type: str = "application/octet-stream") -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Cache-Control", "no-store, no-transform")
        self.send_header("Connection", "close")
        if length is not None:
            self.send_header("Content-Length", str(length))
        self.end_headers()

    def version_string(self) -> str:
        return "fcc-test-server"

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing: a line would hold a subscriber's address, and a tag."""

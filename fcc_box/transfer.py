"""A download or an upload by time, on several connections, against any TR-143 server that speaks HTTP.

The bytes are counted by the kernel: those that it received, or those that the server acknowledged. What
still waits in a socket when the time is up has not crossed the line, and is not counted.
"""

from __future__ import annotations

import itertools
import os
import re
import select
import socket
import struct
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from threading import Event, Lock, Thread

from fcc_box.safety import Order, clock

CONNECTIONS = 8
CONNECT_SECONDS = 5
FILE_BYTES = 1_000_000_000  # What one request asks for, or sends. If time is left, another follows.
LEAST_FILE_BYTES = 1_000_000  # A smaller download is taken for an error page, unless it was a timed one.
ASKS_FOR_TIME = re.compile(r"(?:/dntimebasedmode_|[?&]time=)([1-9][0-9]*)")
BLOCK_BYTES = 128 * 1024
# Of Linux's `struct tcp_info`: packets in flight; milliseconds since data was last sent, since data came,
# and since an acknowledgement came; bytes acknowledged; and bytes received.
TCP_INFO = struct.Struct("24xI16xI4xII60xQQ")
STALLED_MILLISECONDS = 2000
CUT_MILLISECONDS = 5000  # A line that is only slow brings some packet on some connection within this.


class TimedTransfer:
    def __init__(self, order: Order, address: str, abort: Event) -> None:
        self.order, self.address, self.ended = order, address, abort
        self.noise = os.urandom(8 * BLOCK_BYTES) if order.kind == "upload" else b""
        self.lock = Lock()  # Guards `open` and `bytes_of_closed`.
        self.open: list[socket.socket] = []
        self.bytes_of_closed = 0
        self.short_files = itertools.count(1)  # Numbers the downloads that ended below FILE_BYTES.
        self.errors: list[Exception] = []
        self.connected = Event()

    def measure(self) -> tuple[int, float]:
        """Return the bytes that arrived, and the seconds in which they did."""
        threads = [Thread(target=self._keep_busy, daemon=True) for _ in range(CONNECTIONS)]
        for thread in threads:
            thread.start()
        self.connected.wait()  # As in TR-143, the clock starts with the first request.
        began = clock()
        cut_short = self.ended.wait(self.order.seconds)
        with self.lock:
            self.ended.set()
            count, seconds = self.bytes_of_closed + sum(map(self._arrived, self.open)), clock() - began
            stalled = self.order.kind == "upload" and self.open and all(map(_server_is_full, self.open))
            cut = self.open and all(map(_is_silent, self.open))
            for connection in self.open:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        for thread in threads:
            thread.join()
        if cut_short:
            raise self.errors[0] if self.errors else OSError("the test was stopped")
        if stalled:
            raise HTTPException("the test server stopped reading the upload")
        if cut:
            raise HTTPException("the line was cut, or the test server froze, in mid-test")
        return count, seconds

    def _keep_busy(self) -> None:
        """Move one file after another. An error on one connection ends the test, as it lowers the count."""
        try:
            while not self.ended.is_set():
                self._move_file()
        except Exception as error:
            if not self.ended.is_set():
                self.errors.append(error)
                self.ended.set()
        self.connected.set()

    def _move_file(self) -> None:
        http = HTTPConnection(self.order.host, self.order.port)
        try:
            connection = socket.create_connection((self.address, self.order.port), CONNECT_SECONDS)
        except socket.timeout:
            if self.connected.is_set():  # On a slow line, the test's own traffic can crowd a connection out.
                return
            raise
        with connection:
            connection.settimeout(None)
            # Closing then drops what is still unsent, which would otherwise load the line after the test.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            with self.lock:
                if self.ended.is_set():
                    return
                self.open.append(connection)
            self.connected.set()
            try:
                # A copy, because `http` closes its socket when it likes, and we must count the bytes first.
                http.sock = connection.dup()
                move = self._upload if self.order.kind == "upload" else self._download
                move(http)
            finally:
                http.close()
                with self.lock:
                    self.open.remove(connection)
                    self.bytes_of_closed += self._arrived(connection)

    def _download(self, http: HTTPConnection) -> None:
        asked_at = clock()
        http.request("GET", self.order.path.replace("{bytes}", str(FILE_BYTES)))
        with http.getresponse() as response:
            _require_success(response.status)
            size, block = 0, bytearray(BLOCK_BYTES)
            while not self.ended.is_set() and (count := response.readinto(block)):
                size += count
            if response.length:
                raise HTTPException("the test server broke off the download")
        timed = ASKS_FOR_TIME.search(self.order.path)
        if size < LEAST_FILE_BYTES and not (timed and clock() - asked_at >= int(timed[1])):
            raise HTTPException(f"the test server's file has only {size} bytes")
        # If a file lasts under a second, opening connections takes the time, and the line reads slow.
        if size < FILE_BYTES and next(self.short_files) > CONNECTIONS * self.order.seconds:
            raise HTTPException(f"the test server's file of {size} bytes is too small to fill this line")

    def _upload(self, http: HTTPConnection) -> None:
        path = self.order.path.replace("{bytes}", str(FILE_BYTES))
        http.request("PUT", path, headers={"Content-Length": str(FILE_BYTES)})
        connection, noise, sent = http.sock, memoryview(self.noise), 0
        while sent < FILE_BYTES and not select.select([connection], [connection], [])[0]:
            block = noise[sent % len(noise) :][: FILE_BYTES - sent]
            try:
                sent += connection.send(block, socket.MSG_DONTWAIT)
            except ConnectionError:  # The server may have said why before it hung up.
                break
        with http.getresponse() as response:
            _require_success(response.status)
        if sent < FILE_BYTES:
            raise HTTPException("the test server answered before the upload had ended")

    def _arrived(self, connection: socket.socket) -> int:
        *_, acknowledged, received = _tcp_info(connection)
        return acknowledged if self.order.kind == "upload" else received


def _server_is_full(connection: socket.socket) -> bool:
    """Whether the server has acknowledged all, and takes no more. On a slow line, packets stay in flight."""
    in_flight, idle_milliseconds, *_ = _tcp_info(connection)
    return not in_flight and idle_milliseconds >= STALLED_MILLISECONDS


def _is_silent(connection: socket.socket) -> bool:
    _, _, since_data, since_acknowledgement, *_ = _tcp_info(connection)
    return min(since_data, since_acknowledgement) >= CUT_MILLISECONDS


def _tcp_info(connection: socket.socket) -> tuple[int, ...]:
    return TCP_INFO.unpack(connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, TCP_INFO.size))


def _require_success(status: int) -> None:
    if not 200 <= status < 300:  # So no redirect is followed.
        raise HTTPException(f"the test server answered HTTP {status}")

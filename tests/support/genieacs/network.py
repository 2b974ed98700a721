"""What surrounds the simulated routers: a test server, and the address at which an ACS wakes them."""

import math
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

CHUNK_SECONDS = 0.05
MAX_CHUNK = 2**20


class Handler(BaseHTTPRequestHandler):
    """A quiet HTTP/1.1 handler, for which a client that hangs up is no error."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, status, body=b"", reason=None, headers=()):
        self.send_response(status, reason)
        for header in (("Content-Length", len(body)), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving(handler, **state):
    """Run a server on a free loopback port. It has a `url`, and the attributes in `state`."""
    server = Server(("127.0.0.1", 0), handler)
    vars(server).update(state, url=f"http://127.0.0.1:{server.server_port}")
    threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def paced_chunks(size, mbps):
    """Yield `size` bytes in chunks, each once a line of this speed has had the time to carry it."""
    began, moved, bytes_per_second = time.monotonic(), 0, mbps * 1e6 / 8
    while moved < size:
        chunk = min(math.ceil(bytes_per_second * CHUNK_SECONDS), MAX_CHUNK, size - moved)
        moved += chunk
        time.sleep(max(0, began + moved / bytes_per_second - time.monotonic()))
        yield bytes(chunk)


@dataclass
class SeenTest:
    """What the test server saw of one speed test, over all its connections."""

    router_key: str
    kind: str
    began: float
    ended: float = 0
    bytes: int = 0
    connections: int = 0

    @property
    def mbps(self):
        return self.bytes * 8 / (self.ended - self.began) / 1e6


class NetworkHandler(Handler):
    def do_GET(self):
        _, route, argument = urlsplit(self.path).path.split("/")
        if route == "wake":
            self.wake(self.server.routers.get(argument))
        elif route == "download":
            self.send_response(200)
            self.send_header("Content-Length", argument)
            self.end_headers()
            chunks = paced_chunks(int(argument), float(self.headers["X-Mbps"]))
            self.record("download", map(self.wfile.write, chunks))
        else:
            self.reply(404)

    def do_PUT(self):
        if self.path.startswith("/early"):
            self.reply(200)
            self.rfile.read()  # Until the client hangs up.
        elif "X-Router" in self.headers:
            self.record("upload", self.uploaded_sizes())
            self.reply(200)
        else:
            self.body()
            self.reply(200)

    def uploaded_sizes(self):
        """Read the body in chunks. A test by time announces more than it sends."""
        left = int(self.headers["Content-Length"])
        while chunk := self.rfile.read1(min(left, MAX_CHUNK)):
            left -= len(chunk)
            yield len(chunk)

    def record(self, kind, chunk_sizes):
        """Add this connection's chunks to the record of its test, as they are moved."""
        key = self.headers["X-Router"], self.headers["X-Test"]
        with self.server.lock:
            test = self.server.tests.setdefault(key, SeenTest(key[0], kind, time.time()))
            test.connections += 1
        for size in chunk_sizes:
            with self.server.lock:
                test.bytes, test.ended = test.bytes + size, time.time()

    def wake(self, router):
        if router is None or router.offline:
            self.close_connection = True
            return
        if not router.slow_to_call:
            threading.Timer(router.call_back_seconds, router.inform, ["6 CONNECTION REQUEST"]).start()
        self.reply(200)


@contextmanager
def network():
    """Serve /download/BYTES, take any PUT, and pass /wake/KEY on to a router. /early answers a PUT at once.

    `seen(router)` of the server lists that router's speed tests as `SeenTest`s, oldest first.
    """
    tests = {}

    def seen(router):
        return [test for test in list(tests.values()) if test.router_key == router.key]

    with serving(NetworkHandler, routers={}, tests=tests, seen=seen, lock=threading.Lock()) as server:
        yield server

"""What surrounds the simulated routers: a test server, and the address at which an ACS wakes them."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

CHUNK = 16384


class Handler(BaseHTTPRequestHandler):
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
    server = Server(("127.0.0.1", 0), handler)
    vars(server).update(state, url=f"http://127.0.0.1:{server.server_port}")
    threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class NetworkHandler(Handler):
    def do_GET(self):
        _, route, argument = urlsplit(self.path).path.split("/")
        if route == "wake":
            router = self.server.routers.get(argument)
            if router is None or router.offline:
                self.close_connection = True
            else:
                if not router.slow_to_call:
                    router.inform("6 CONNECTION REQUEST")
                self.reply(200)
        elif route == "download":
            self.send_response(200)
            self.send_header("Content-Length", argument)
            self.end_headers()
            for left in range(int(argument), 0, -CHUNK):
                self.wfile.write(bytes(min(left, CHUNK)))
        else:
            self.reply(404)

    def do_PUT(self):
        # A test by time announces more than it sends.
        left = int(self.headers["Content-Length"])
        while chunk := self.rfile.read1(min(left, CHUNK)):
            left -= len(chunk)
        self.reply(200)


def network():
    """Serves /download/BYTES, takes any PUT, and passes /wake/KEY to a router."""
    return serving(NetworkHandler, routers={})

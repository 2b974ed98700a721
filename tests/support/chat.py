"""A webhook that takes alerts or events, on a real socket."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fcc_workers.local.ports import LOOPBACK


class Chat(ThreadingHTTPServer):
    """Slow: `answering.clear()`, then `.set()`. Broken: `status = 503`."""

    def __init__(self):
        super().__init__((LOOPBACK, 0), _Handler)
        self.url = f"http://{LOOPBACK}:{self.server_port}/hooks/secret"
        self.status, self.answering = 200, threading.Event()
        self.answering.set()
        self.posts = []  # (key, body) of each, whatever the answer
        self.tokens = set()  # Their Authorization headers
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((self.headers["Idempotency-Key"], body))
        self.server.tokens.add(self.headers["Authorization"])
        self.server.answering.wait()
        with suppress(ConnectionError):  # The poster has given up.
            self.send_response(self.server.status)
            self.end_headers()

    def log_message(self, *_):
        pass

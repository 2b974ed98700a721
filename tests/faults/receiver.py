"""The service behind FCC_EVENTS_URL. It keeps only the events that it has answered for."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fcc_workers.local.ports import LOOPBACK


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__((LOOPBACK, 0), _Handler)
        self.url = f"http://{LOOPBACK}:{self.server_port}/events"
        self.taken = []
        self.troubles = set()  # While there are any, each post calls them and then fails.
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with suppress(OSError, ValueError):  # A killed worker leaves half a request, or nobody to reply to.
            events = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["events"]
            for trouble in (troubles := list(self.server.troubles)):
                trouble()
            if not troubles:
                self.server.taken.extend(events)
            self.send_response(503 if troubles else 200)
            self.end_headers()

    def log_message(self, *_):
        pass

"""A webhook ACS that reads every command and notes when it first came."""

import json
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fcc_workers.local.ports import LOOPBACK


class Acs(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.url = f"http://{LOOPBACK}:{self.server_port}/"
        self.came: dict[str, dict[str, float]] = {"ACTIVATE": {}, "STOP": {}}  # When, by type and campaign.
        self.activations: dict[str, str] = {}
        self.changed = threading.Condition()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def wait_until(self, done: Callable[[], bool]) -> None:
        with self.changed:
            if not self.changed.wait_for(done, timeout=600):
                raise TimeoutError("the commands did not come")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Acs

    def do_POST(self) -> None:
        commands = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["commands"]
        now = time.monotonic()
        with self.server.changed:
            for command in commands:
                self.server.came[command["type"]].setdefault(command["campaign"], now)
                self.server.activations[command["campaign"]] = command["activation_id"]
            self.server.changed.notify_all()
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass

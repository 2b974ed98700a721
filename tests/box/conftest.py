"""A stand-in for `fcc serve` that orders whatever a test says, as a real one never would."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from queue import Empty, Queue

import pytest

from tests.support.speed_server import serving, speed_server
from tests.support.wait import wait_for


class Scripted(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answering)
        self.answers, self.calls, self.numbers, self.status = Queue(), [], count(1), 200

    def order(self, kind, target, seconds=1, within=30, number=None):
        number = number or next(self.numbers)
        order = {"number": number, "kind": kind, "target": target, "seconds": seconds, "within": within}
        self.answers.put({"order": order})
        return number

    def outcome(self, number):
        def delivered():
            return [call["outcome"] for call in self.calls if (call["outcome"] or {}).get("number") == number]

        return wait_for(delivered, timeout=20, interval=0.01)[0]

    def run(self, *order, **options):
        return self.outcome(self.order(*order, **options))

    def handle_error(self, request, client_address):
        """A box hangs up when its test ends."""


class Answering(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        try:
            body = json.dumps(self.server.answers.get(timeout=0.1)).encode()
        except Empty:
            body = b"{}"
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def scripted():
    with serving(Scripted()) as server:
        yield server


@pytest.fixture
def speed():
    with speed_server() as server:
        yield server

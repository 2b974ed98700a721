"""A webhook ACS on a real socket that records what it is sent. It reports nothing by itself."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fcc_workers.local.ports import LOOPBACK, free_port
from tests.support.wait import wait_for


class RecordingAcs:
    """A test can make this ACS misbehave in four ways.

    - Unreachable: `stop()`, until `start()`.
    - Slow: `answering.clear()` holds every reply, until `answering.set()`.
    - Failing: set `status`, such as to 503.
    - Refusing: set `refuse` to a function that returns a command's reason for refusal, or None.
    """

    def __init__(self):
        self.port = free_port()
        self.url = f"http://{LOOPBACK}:{self.port}/commands"
        self.status = 200
        self.refuse = lambda command: None
        self.answering = threading.Event()
        self.answering.set()
        self.requests = []  # The headers and commands of every POST, whatever its answer.
        self.commands = []  # The accepted commands in order of arrival, repeats included.
        self._server = None

    def start(self):
        self._server = ThreadingHTTPServer((LOOPBACK, self.port), _Handler)
        self._server.acs = self
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self):
        self.answering.set()
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def received(self, campaign):
        """List the campaign's accepted commands in order of first arrival, without repeats."""
        return list({c["id"]: c for c in list(self.commands) if c["campaign"] == campaign}.values())

    def wait_for(self, campaign, seq):
        """Wait until the campaign's command with this `seq` is accepted, and return it."""
        return wait_for(lambda: [c for c in self.received(campaign) if c["seq"] == seq])[0]

    def answer(self, headers, commands):
        """Record one POST, and return the status and the JSON body of its reply."""
        self.requests.append((headers, commands))
        self.answering.wait()
        status = self.status
        if status >= 300:
            return status, {}
        reasons = {command["id"]: self.refuse(command) for command in commands}
        self.commands.extend(command for command in commands if not reasons[command["id"]])
        return status, {"refused": [{"id": id, "reason": reason} for id, reason in reasons.items() if reason]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, answer = self.server.acs.answer(self.headers, body["commands"])
        encoded = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, *_):
        pass

"""The clients of `fcc serve` in a run: one that steers over HTTP, and readers that fail or walk away."""

import json
import resource
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil

TOKEN = "a-token-for-the-fault-run"
EXPORT = {"campaigns": ["evening-0"], "incomplete": True, "not_for_filing": True}


def client(port):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return httpx.Client(base_url=f"http://127.0.0.1:{port}/FCC/", headers=headers, timeout=10, verify=False)


class HttpSender(threading.Thread):
    """Sends the calls that `volleys` gives one by one, and repeats each until it is answered."""

    def __init__(self, port, volleys):
        super().__init__(daemon=True)
        self._port, self._volleys = port, volleys
        self.abandoned = False
        self.calls = set()
        self.start()

    def run(self):
        with client(self._port) as http:
            for call in (call for volley in self._volleys for call in volley):
                self.calls.add(call)
                while not self._answered(http, call):
                    if self.abandoned:
                        return
                    time.sleep(0.2)

    def _answered(self, http, call):
        try:
            response = http.post(call.task, json=call.arguments)
        except httpx.TransportError:
            return False
        if response.status_code == 500:
            call.errors.append(response.text)
        elif response.status_code != 503:
            call.answers.append(response.json())
            return True
        return False


def fill_disk(system, seconds, instant):
    """Let the server write no file, while two clients keep asking it for exports."""
    until, serve = time.monotonic() + seconds, psutil.Process(system.children["serve"].pid)

    def export_until_refused(_):
        codes = set()
        with client(system.http_port) as http:
            while not codes or time.monotonic() < until:
                try:
                    codes.add(http.post("export", json=EXPORT).json().get("code"))
                except (httpx.TransportError, ValueError):
                    codes.add(None)
                time.sleep(0.1)
        return "temporary_file" in codes

    before = serve.rlimit(resource.RLIMIT_FSIZE)
    serve.rlimit(resource.RLIMIT_FSIZE, (100, before[1]))
    try:
        with ThreadPoolExecutor(2) as clients:
            return any(list(clients.map(export_until_refused, range(2))))
    finally:
        serve.rlimit(resource.RLIMIT_FSIZE, before)


def abandon_exports(system, seconds, instant):
    """Ask for as many exports as the server has connections, and hang up on them all."""
    body = json.dumps(EXPORT)
    head = f"POST /FCC/export HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {TOKEN}\r\n"
    head += f"Content-Length: {len(body)}"
    with suppress(OSError), ExitStack() as clients:
        for _ in range(15):
            connection = clients.enter_context(socket.create_connection(("127.0.0.1", system.http_port)))
            connection.sendall(f"{head}\r\n\r\n{body}".encode())
        time.sleep(0.05)
        return True
    return False

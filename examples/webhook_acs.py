"""The smallest ACS that keeps the webhook protocol. It needs only celery[redis].

It measures nothing: each latency slot is reported as failed, and says so. A real one also runs the speed
tests, and keeps its state on disk.

    FCC_ACS=webhook FCC_ACS_URL=http://127.0.0.1:9000/ fcc up

    export $(fcc env)
    python examples/webhook_acs.py 9000
"""

import hmac
import json
import os
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue
from typing import Any

from celery import Celery

URL = os.environ.get("FCC_BROKER_URL") or sys.exit("FCC_BROKER_URL is not set: run `export $(fcc env)`")
TOKEN = os.environ.get("FCC_ACS_TOKEN")

last_seq: dict[str, int] = {}
running: dict[str, threading.Event] = {}  # set to stop the activation
unsent: Queue[list[dict[str, Any]]] = Queue()


def accept(command: dict[str, Any]) -> None:
    activation = command["activation_id"]
    if command["seq"] <= last_seq.get(activation, 0):
        return  # delivery is at least once
    last_seq[activation] = command["seq"]
    print(command["type"], command["campaign"], flush=True)
    if command["type"] == "ACTIVATE":
        running[activation] = threading.Event()
        threading.Thread(target=run, args=[command, running[activation]], daemon=True).start()
    else:
        running.pop(activation, threading.Event()).set()
        unsent.put([{"type": "stopped", "activation_id": activation}])


def run(command: dict[str, Any], stopped: threading.Event) -> None:
    about, definition = {"activation_id": command["activation_id"]}, command["definition"]
    slot, ends_at = datetime.now(UTC), datetime.fromisoformat(command["ends_at"])
    unsent.put([{**about, "type": "started"}])
    while slot < ends_at:
        unsent.put([{**about, **measure(location, slot)} for location in definition["locations"]])
        slot += timedelta(seconds=definition["cadence"]["latency_every_seconds"])
        if stopped.wait((min(slot, ends_at) - datetime.now(UTC)).total_seconds()):
            return
    unsent.put([{**about, "type": "completed"}])


def measure(location: dict[str, Any], at: datetime) -> dict[str, Any]:
    """Ping from `location["device"]` here, and answer "ok" with the latency and the packet counts."""
    return {
        "type": "result",
        "location_id": location["location_id"],
        "kind": "latency",
        "started_at": at.isoformat(),
        "status": "failed",
        "detail": "the example ACS has no devices",
    }


def send_reports() -> None:
    """A report counts once it is answered. Until then it is repeated, which stores nothing twice."""
    app = Celery(broker=URL, backend=URL)
    while reports := unsent.get():
        while True:
            try:
                app.send_task("fcc.report", kwargs={"reports": reports}, queue="fcc.reports").get(timeout=30)
                break
            except Exception as error:
                print(f"no answer, repeating: {type(error).__name__}", file=sys.stderr)
                threading.Event().wait(1)


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        given = self.headers.get("Authorization", "")
        if TOKEN and not hmac.compare_digest(given.encode(), f"Bearer {TOKEN}".encode()):
            self.send_error(401)
            return
        for command in json.loads(body)["commands"]:
            accept(command)
        self.send_response(204)
        self.end_headers()


if __name__ == "__main__":
    threading.Thread(target=send_reports, daemon=True).start()
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 9000), Webhook)
    print(f"listening on http://127.0.0.1:{server.server_port}/", flush=True)
    with suppress(KeyboardInterrupt):
        server.serve_forever()

"""`fcc demo`: a throw-away system, and a short campaign driven through its tasks as another service would."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn

from celery import Celery
from celery.exceptions import TimeoutError as NoAnswer

from fcc_workers.broker import flower
from fcc_workers.local import carrier, children
from fcc_workers.local.ports import LOOPBACK, free_port
from fcc_workers.local.process import Process, StartError
from fcc_workers.local.supervise import keep_running
from fcc_workers.local.up import running
from fcc_workers.settings import settings

NAME = "demo"
TIMEZONE = "America/Chicago"
LOCATIONS = 10
WINDOWS = 3
EVERY_SECONDS = 10  # It must divide 60, because a cron opens the windows.
WINDOW_SECONDS = 8
PAUSE_SECONDS = 2
TIMEOUT_SECONDS = 60

Answer = dict[str, Any]


@contextmanager
def throw_away(more: list[str], **chosen: str) -> Iterator[list[Process]]:
    """Run the engine and `more` children in a temporary folder, without the settings of any real server."""
    with tempfile.TemporaryDirectory(prefix="fcc-demo-") as folder:
        for name in [name for name in os.environ if name.upper().startswith(("FCC_", "CELERY_"))]:
            del os.environ[name]
        os.environ.update({"FCC_DATA_DIR": folder, "FCC_ACS": "simulated"} | chosen)
        settings.cache_clear()
        # A worker that has to be killed leaves its temporary files behind, so they go into our folder.
        with running([*children.ENGINE, *more], TMPDIR=folder) as processes:
            yield processes


@contextmanager
def system() -> Iterator[Celery]:
    """Run a throw-away system, and yield a client."""
    with throw_away([], FCC_TICK_SECONDS="0.25"):
        url = settings().require("broker_url")
        with Celery(broker=url, backend=url, set_as_current=False) as client:
            yield client


def pages(say: Callable[[str], None]) -> NoReturn:
    """Serve the pages on a made-up carrier until interrupted, on free ports, so beside any `fcc up`."""
    say("A simulated carrier: its routers and results are made up. All else is the real system.")
    say("Starting PostgreSQL, Redis, the workers and the pages...")
    ports = {"FCC_HTTP_PORT": str(free_port()), "FCC_FLOWER_PORT": str(free_port())}
    with throw_away(["flower", "serve"], **ports) as processes:
        say("Making up a year of results...")
        carrier.create()
        say(f"\nPages      http://{LOOPBACK}:{settings().http_port}")
        say(f"API token  {settings().api_token}  (sign in with it)")
        say(f"Flower     user {flower.USER}, password {settings().flower_password}")
        say("Ctrl-C stops it, and removes its data.\nready")
        keep_running(processes, say)


def definition(opens: datetime) -> dict[str, Any]:
    return {
        "name": NAME,
        "timezone": TIMEZONE,
        "download_mbps": 25,
        "upload_mbps": 3,
        "targets": carrier.TARGETS,
        "schedule": {
            "cron": f"{opens.second % EVERY_SECONDS}-59/{EVERY_SECONDS} * * * * *",
            "from": opens.isoformat(),
            "until": (opens + timedelta(seconds=EVERY_SECONDS * (WINDOWS - 1))).isoformat(),
        },
        "cadence": {
            "window_seconds": WINDOW_SECONDS,
            "latency_every_seconds": 2,
            "speed_every_seconds": WINDOW_SECONDS,
            "speed_test_seconds": 1,
        },
        "locations": [
            {"location_id": f"{1_000_000 + n}", "subscriber_id": f"S{n:04}", "device": f"SN{n:04}"}
            for n in range(1, LOCATIONS + 1)
        ],
    }


def run(client: Celery, show: Callable[[Answer], None], tell: Callable[[str], None]) -> None:
    """Run the campaign to its end. `show` gets its status several times a second, `tell` each request."""

    def call(task: str, **arguments: object) -> Answer:
        try:
            sent = client.send_task(task, kwargs=arguments, queue="fcc.control")
            answer: Answer = sent.get(timeout=TIMEOUT_SECONDS)
        except NoAnswer:
            raise StartError(f"the demo got no answer to {task}") from None
        if not answer["ok"]:
            raise StartError(f"the demo's {task} was refused: {answer['message']}")
        return answer

    def watch(until: datetime, done: Callable[[Answer], bool] = lambda _: False) -> Answer:
        while True:
            show(status := call("fcc.status", campaign=NAME))
            if done(status) or datetime.now(UTC) >= until:
                return status
            time.sleep(0.25)

    opens = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=2)
    tell("fcc.create, then fcc.activate. From here on the schedule runs by itself.")
    call("fcc.create", definitions=[definition(opens)])
    call("fcc.activate", campaign=NAME)
    watch(opens + timedelta(seconds=EVERY_SECONDS + 2))

    tell("fcc.pause, in the middle of a window. The ACS gets a STOP.")
    call("fcc.pause", campaign=NAME)
    watch(datetime.now(UTC) + timedelta(seconds=PAUSE_SECONDS))
    tell("fcc.activate, to resume. The campaign joins the open window.")
    call("fcc.activate", campaign=NAME)

    deadline = opens + timedelta(seconds=EVERY_SECONDS * WINDOWS + TIMEOUT_SECONDS)
    state = watch(deadline, lambda status: status["state"] in ("COMPLETED", "FAILED"))["state"]
    if state != "COMPLETED":
        raise StartError(f"the demo's campaign is {state}, not COMPLETED")

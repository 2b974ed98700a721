"""Runs one of our scripts on a device, as a GenieACS task.

The NBI's status does not say whether a task ran: it answers 200 for one that expired, and 202 for one that is
queued or faulted. So each task has a key, by which it is then looked up in GenieACS's tasks and faults.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from uuid import uuid4

from pydantic import model_validator

from fcc_workers.acs.genieacs import install
from fcc_workers.acs.genieacs.nbi import Document, Nbi, NbiError, NoAnswer, Record
from fcc_workers.acs.genieacs.parameters import Router
from fcc_workers.prober.gateway import Cause, Failure
from fcc_workers.prober.plan import START_SECONDS

# A script's name and its arguments. An argument that is a list or a mapping would kill the NBI's worker.
ScriptCall = list[str | int | bool]
# How long the NBI waits for a woken device to call back. Every script gets as long as a test's start does.
CALL_BACK_SECONDS = START_SECONDS
# How much longer than usual we wait for the NBI, which answers only when the device's session has ended.
SESSION_SECONDS = CALL_BACK_SECONDS + 3
TRIES = 3  # How often a script is run if GenieACS keeps cutting it off.
# The reason phrases of a 202 that do not mean that the device is offline. A proxy may substitute "Accepted".
NEUTRAL_REASONS = ("Task queued but not processed", "Task faulted", "Accepted", "")
NO_CALL_BACK = Failure(Cause.OFFLINE, "it did not call GenieACS back in time")
# GenieACS cuts a script off after 50 ms by the clock, which a busy host can spend on other work.
SCRIPT_TIMEOUT = Failure(Cause.ACS_UNREACHABLE, "GenieACS's host was too busy to run our script")


class Task(Record, frozen=True):
    """A row of GenieACS's `tasks`. It is deleted once the task has run."""

    device: str
    expiry: datetime


class Fault(Record, frozen=True):
    """A row of GenieACS's `faults`, which says why a task failed."""

    code: str
    message: str = ""

    @model_validator(mode="before")
    @classmethod
    def _in_one_form(cls, row: Document) -> Document:
        """GenieACS 1.2 puts the name of a script's error into the code, and 1.3 before the message."""
        name, colon, message = str(row.get("message")).partition(": ")
        if row.get("code") == "script" and colon:
            return row | {"code": f"script.{name}", "message": message}
        return row

    @property
    def failure(self) -> Failure:
        if self.code == "script.Unsupported":
            return Failure(Cause.UNSUPPORTED, self.message)
        if self.code == "script.Error" and self.message.startswith("Script execution timed out"):
            return SCRIPT_TIMEOUT
        if self.code == "session_terminated":
            return Failure(Cause.TIMED_OUT, "its session with GenieACS broke off")
        return Failure(Cause.DEVICE_ERROR, f"{self.message:.200} ({self.code})")


def post(nbi: Nbi, router: Router, key: str, call: ScriptCall, expiry: datetime) -> Failure | None:
    """Queue a script under this key, wake the device, and await its session. A failure leaves it queued."""
    if install.TAG not in router.tags:
        nbi.send("POST", "devices", router.id, "tags", install.TAG)
    task = {
        "name": "provisions",
        "provisions": [call],
        # Given as an instant, because a number of seconds would count from when a slow NBI reads the request.
        "expiry": expiry.isoformat(timespec="milliseconds"),
        "uniqueKey": f"{install.TAG}:{key}",
    }
    # A session after the expiry would delete the task, and with it the sign that the device was late.
    wait = min(CALL_BACK_SECONDS, max((expiry - nbi.now()).total_seconds(), 0))
    parameters = {"connection_request": "", "timeout": round(wait * 1000)}
    path = ("devices", router.id, "tasks")
    reply = nbi.send(
        "POST", *path, expect=(200, 202), extra_seconds=SESSION_SECONDS, params=parameters, json=task
    )
    if reply.status_code == 202 and reply.reason_phrase not in NEUTRAL_REASONS:
        return Failure(Cause.OFFLINE, f"{reply.reason_phrase:.200}")
    return None


def queued(nbi: Nbi, router: Router, key: str) -> Task | None:
    """Return our task with this key, if it is still waiting for the device or has faulted."""
    found = nbi.find("tasks", Task, {"device": router.id, "uniqueKey": f"{install.TAG}:{key}"})
    return next(iter(found), None)


def fault(nbi: Nbi, task: Task) -> Fault | None:
    return next(iter(nbi.find("faults", Fault, {"_id": f"{task.device}:task_{task.id}"})), None)


def withdraw(nbi: Nbi, task: Task) -> bool:
    """Delete a task and its fault. Return False if the device is in a session, which may be running it."""
    return nbi.send("DELETE", "tasks", task.id, expect=(200, 404, 503)).status_code != 503


@contextmanager
def own_key(nbi: Nbi, router: Router, name: str) -> Iterator[str]:
    """Give a key that no other caller has, and withdraw any task that is left under it.

    Two callers with one key would replace each other's tasks, and each would think the device silent.
    """
    key = f"{name}:{uuid4().hex}"
    try:
        yield key
    finally:
        with suppress(NbiError):  # It expires anyway.
            if task := queued(nbi, router, key):
                withdraw(nbi, task)


def run(nbi: Nbi, router: Router, key: str, call: ScriptCall, seconds: float = 60) -> Failure | None:
    """Run a script now, and return None if it ran. It may still run up to `seconds` after a failure.

    The script must be safe to repeat, as it is tried again if GenieACS cuts it off.
    """
    for _ in range(TRIES):
        if (failure := _run_once(nbi, router, key, call, seconds)) != SCRIPT_TIMEOUT:
            break
    return failure


def _run_once(nbi: Nbi, router: Router, key: str, call: ScriptCall, seconds: float) -> Failure | None:
    try:
        wake_failure = post(nbi, router, key, call, nbi.now() + timedelta(seconds=seconds))
    except NoAnswer:
        # The NBI also keeps silent while a device is slow to end its session.
        if not queued(nbi, router, key):
            raise
        return Failure(Cause.TIMED_OUT, "its session with GenieACS did not end in time")
    if not (task := queued(nbi, router, key)):
        return None
    if faulted := fault(nbi, task):
        withdraw(nbi, task)
        return faulted.failure
    return wake_failure or NO_CALL_BACK

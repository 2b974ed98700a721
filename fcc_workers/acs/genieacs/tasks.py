"""Runs one of our scripts on a device, as a GenieACS task.

The NBI's 200 is also given for a task that expired, or that another session overtook, and its 202 for
anything else. So what became of a task is always looked up: under its key, in the tasks and the faults.
"""

from datetime import datetime, timedelta

from fcc_workers.acs.genieacs import install
from fcc_workers.acs.genieacs.devices import Device
from fcc_workers.acs.genieacs.nbi import Nbi, NoAnswer, Record
from fcc_workers.acs.prober.gateway import Cause, Failure

Call = list[str | int | bool]  # A script's name and its arguments. A list or a mapping would kill the NBI.
# How long the NBI waits for a woken device to call back, and how much longer than usual we wait for the NBI.
CALL_BACK_SECONDS = 6
SESSION_SECONDS = 9
# Reasons for a 202 that do not say that the device is out of reach. A proxy may put in the plain one.
REACHED = ("Task queued but not processed", "Task faulted", "Accepted", "")
SILENT = Failure(Cause.OFFLINE, "it did not call GenieACS back in time")
# GenieACS cuts a script off after 50 ms by the clock, which a busy host can spend on other work.
OVERLOADED = Failure(Cause.ACS_UNREACHABLE, "GenieACS's host was too busy to run our script")


class Task(Record, frozen=True):
    device: str
    expiry: datetime


class Fault(Record, frozen=True):
    code: str
    message: str = ""

    @property
    def failure(self) -> Failure:
        if self.message.startswith("unsupported: "):
            return Failure(Cause.UNSUPPORTED, self.message.removeprefix("unsupported: "))
        if self.code == "script.Error" and self.message.startswith("Script execution timed out"):
            return OVERLOADED
        if self.code == "session_terminated":
            return Failure(Cause.TIMED_OUT, "its session with GenieACS broke off")
        return Failure(Cause.DEVICE_ERROR, f"{self.message:.200} ({self.code})")


def post(nbi: Nbi, device: Device, key: str, call: Call, expiry: datetime) -> Failure | None:
    """Queue it, wake the device, and wait for the session. A failure leaves the task queued."""
    if install.TAG not in device.tags:
        nbi.send("POST", "devices", device.id, "tags", install.TAG)
    task = {
        "name": "provisions",
        "provisions": [call],
        # An instant, as a length would count from whenever a slow NBI gets round to the request.
        "expiry": expiry.isoformat(timespec="milliseconds"),
        "uniqueKey": f"{install.TAG}:{key}",
    }
    parameters = {"connection_request": "", "timeout": CALL_BACK_SECONDS * 1000}
    path = ("devices", device.id, "tasks")
    reply = nbi.send("POST", *path, expect=(200, 202), patience=SESSION_SECONDS, params=parameters, json=task)
    if reply.status_code == 202 and reply.reason_phrase not in REACHED:
        return Failure(Cause.OFFLINE, f"{reply.reason_phrase:.200}")
    return None


def queued(nbi: Nbi, device: Device, key: str) -> Task | None:
    return next(
        iter(nbi.find("tasks", Task, {"device": device.id, "uniqueKey": f"{install.TAG}:{key}"})), None
    )


def fault(nbi: Nbi, task: Task) -> Fault | None:
    return next(iter(nbi.find("faults", Fault, {"_id": f"{task.device}:task_{task.id}"})), None)


def withdraw(nbi: Nbi, task: Task) -> bool:
    """False while the device is in a session, which may be running the task. Its fault goes with it."""
    return nbi.send("DELETE", "tasks", task.id, expect=(200, 404, 503)).status_code != 503


def run(nbi: Nbi, device: Device, key: str, call: Call, seconds: float = 60) -> Failure | None:
    """For a script that does no harm when it runs late. None if it has run."""
    try:
        unreached = post(nbi, device, key, call, nbi.now() + timedelta(seconds=seconds))
    except NoAnswer:
        # The NBI also keeps silent while a device dawdles in its session.
        if not queued(nbi, device, key):
            raise
        return Failure(Cause.TIMED_OUT, "its session with GenieACS did not end in time")
    if not (task := queued(nbi, device, key)):
        return None
    if faulted := fault(nbi, task):
        withdraw(nbi, task)
        return faulted.failure
    return unreached or SILENT

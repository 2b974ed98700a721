"""The prober's gateway to real routers.

GenieACS keeps two numbers for each device. A start raises the *fence* to its own number before it touches
the device, and does nothing if the fence is there already: no test runs twice. It sets the *armed* mark last,
and results are read only under that number: none is taken for another test's.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic
from typing import Self, TypeVar

from fcc_workers.acs.genieacs import install, tasks
from fcc_workers.acs.genieacs.devices import Device, find, reread
from fcc_workers.acs.genieacs.diagnostics import outcome, start_call, stop_call
from fcc_workers.acs.genieacs.nbi import Nbi, NbiError, NoAnswer
from fcc_workers.acs.prober.gateway import Cause, Counters, Diagnostic, Failure, Fenced, Ping, Transfer

T = TypeVar("T")
Outcome = Transfer | Ping | Failure | None
NOT_INSTALLED = Failure(Cause.ACS_UNREACHABLE, "our scripts are missing or old: run `fcc genieacs install`")
NO_TRACE = Failure(Cause.ACS_UNREACHABLE, "the start did not reach GenieACS in time")
# Longer than any start is queued, so that a stop which waits for its device is ahead of it to the end.
STOP_SECONDS = 3600


@dataclass
class GenieAcs:
    nbi: Nbi
    simulated: bool = False
    call_seconds: float = 18

    @classmethod
    def from_settings(cls) -> Self:
        return cls(Nbi.from_settings())

    def identify(self, devices: Sequence[str]) -> Mapping[str, str]:
        try:
            found = find(self.nbi.within(self.call_seconds), devices)
        except NbiError:
            return {}
        return {name: device.id for name, device in found.items() if isinstance(device, Device)}

    def counters(self, device: str) -> Counters | Failure:
        return self._on(device, _counters)

    def start(self, diagnostic: Diagnostic, within: float) -> Fenced | Failure | None:
        deadline = monotonic() + within
        return self._on(diagnostic.device, lambda nbi, device: _start(nbi, device, diagnostic, deadline))

    def collect(self, diagnostics: Sequence[Diagnostic]) -> Sequence[Outcome]:
        nbi = self.nbi.within(self.call_seconds)
        try:
            found = find(nbi, (diagnostic.device for diagnostic in diagnostics))
        except NbiError as error:
            return [_unreachable(error)] * len(diagnostics)
        return [_collect(nbi, found[diagnostic.device], diagnostic) for diagnostic in diagnostics]

    def refresh(self, diagnostic: Diagnostic) -> Failure | None:
        def refresh(nbi: Nbi, device: Device) -> Failure | None:
            path = device.data_model.objects[diagnostic.kind]
            return tasks.run(nbi, device, "collect", ["fcc_collect", True, path])

        return self._on(diagnostic.device, refresh)

    def stop(self, diagnostic: Diagnostic) -> Failure | None:
        return self._on(diagnostic.device, lambda nbi, device: _stop(nbi, device, diagnostic))

    def _on(self, name: str, act: Callable[[Nbi, Device], T]) -> T | Failure:
        nbi = self.nbi.within(self.call_seconds)
        try:
            device = find(nbi, [name])[name]
            return act(nbi, device) if isinstance(device, Device) else device
        except NbiError as error:
            return _unreachable(error)


def _unreachable(error: NbiError) -> Failure:
    return Failure(Cause.ACS_UNREACHABLE, str(error))


def _counters(nbi: Nbi, device: Device) -> Counters | Failure:
    paths = device.counter_paths
    if failure := tasks.run(nbi, device, "counters", ["fcc_read", False, *paths]):
        return failure
    received, sent = map(reread(nbi, device).leaf, paths)
    if received.count is None or sent.count is None:
        failure = Failure(Cause.UNSUPPORTED, f"it has no counter at {paths[0]}")
    elif received.read_at <= device.leaf(paths[0]).read_at:
        failure = Failure(Cause.TIMED_OUT, "GenieACS did not read its counters anew")
    else:
        return Counters(received.count, sent.count, received.read_at)
    return NOT_INSTALLED if install.outdated(nbi) else failure


def _start(nbi: Nbi, device: Device, diagnostic: Diagnostic, deadline: float) -> Fenced | Failure | None:
    if device.fence > diagnostic.number:
        return Fenced(device.fence)
    unreached, answered = None, False
    if device.fence < diagnostic.number:
        call, expiry = start_call(device, diagnostic), deadline - monotonic()
        with suppress(NoAnswer):
            unreached = tasks.post(nbi, device, _key(diagnostic), call, nbi.now() + timedelta(seconds=expiry))
            answered = True
    try:
        failure = _never_started(nbi, device, diagnostic, unreached)
    except NbiError:
        return None  # It may have started, and a failure would have the prober run it again.
    # A request without an answer may still be on its way.
    return None if failure == NO_TRACE and not answered else failure


def _never_started(
    nbi: Nbi, device: Device, diagnostic: Diagnostic, failure: Failure | None = None
) -> Failure | None:
    """Why it will not run, or None if it did or may. A start that cannot succeed is withdrawn first."""
    if task := tasks.queued(nbi, device, _key(diagnostic)):
        fault = tasks.fault(nbi, task)
        failure = fault.failure if fault else failure or (tasks.SILENT if task.expiry <= nbi.now() else None)
        if not failure or not tasks.withdraw(nbi, task):
            return None
        if failure == tasks.OVERLOADED:  # The script may have got as far as its request.
            state = f"{device.data_model.objects[diagnostic.kind]}.DiagnosticsState"
            if reread(nbi, device).leaf(state).text != "Requested":
                return failure
        # When the link broke, the device may have taken the order and not been able to say so.
        elif fault and fault.code.startswith(("cwmp.", "script.")):
            return NOT_INSTALLED if fault.code == "script.TypeError" and install.outdated(nbi) else failure
    if reread(nbi, device).fence >= diagnostic.number:
        return None
    return failure or (NOT_INSTALLED if install.outdated(nbi) else NO_TRACE)


def _collect(nbi: Nbi, device: Device | Failure, diagnostic: Diagnostic) -> Outcome:
    if isinstance(device, Failure):
        return device
    if device.armed == diagnostic.number:
        return outcome(device, diagnostic)
    try:
        return _never_started(nbi, device, diagnostic)
    except NbiError as error:
        return _unreachable(error)


def _stop(nbi: Nbi, device: Device, diagnostic: Diagnostic) -> Failure | None:
    number = diagnostic.number
    if device.fence > number or (device.armed == number and outcome(device, diagnostic)):
        return None
    start = tasks.queued(nbi, device, _key(diagnostic))
    withdrawn = not start or tasks.withdraw(nbi, start)
    failure = tasks.run(nbi, device, f"stop:{number}", stop_call(device, diagnostic), STOP_SECONDS)
    # A device that is away and never began is as good as stopped: the stop waits there for any late start.
    if failure and failure.cause == Cause.OFFLINE and withdrawn and reread(nbi, device).fence < number:
        return None
    return failure


def _key(diagnostic: Diagnostic) -> str:
    """With the number in it, a late start cannot take the place of a newer one in the queue."""
    return f"start:{diagnostic.number}"

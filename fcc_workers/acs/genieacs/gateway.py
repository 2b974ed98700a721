"""The prober's gateway to real routers.

GenieACS keeps two numbers for each device. A start raises the *fence* to its own number before it requests
its test, and does nothing if the fence is there already: no test runs twice. It sets the *armed* number
last, and results are read only under that number: none is taken for another test's.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic
from typing import TypeVar

from fcc_models.api.devices import LocationCheck
from fcc_models.definition import Definition
from fcc_workers.acs.genieacs import counters, install, preflight, quirks, survey, tasks
from fcc_workers.acs.genieacs.devices import find, reread
from fcc_workers.acs.genieacs.inputs import start_call, stop_call
from fcc_workers.acs.genieacs.install import NOT_INSTALLED
from fcc_workers.acs.genieacs.nbi import Nbi, NbiError, NoAnswer
from fcc_workers.acs.genieacs.parameters import Router
from fcc_workers.acs.genieacs.results import outcome
from fcc_workers.prober.gateway import (
    START_BROKE_OFF,
    Cause,
    Counters,
    Diagnostic,
    Failure,
    Fenced,
    Ping,
    Transfer,
)

T = TypeVar("T")
Outcome = Transfer | Ping | Failure | None
START_LOST = Failure(Cause.ACS_UNREACHABLE, "the start did not reach GenieACS in time")
# How long a stop stays queued for an offline device. A stop must outlast a queued start, in order to bar it.
STOP_SECONDS = 3600


@dataclass
class GenieAcs:
    """A `Gateway`, whose docstrings say what each method promises."""

    nbi: Nbi
    simulated: bool = False
    call_seconds: float = 18
    sessions: int = 10  # How many devices preflight wakes at once.

    def identify(self, devices: Sequence[str]) -> Mapping[str, str]:
        try:
            found = find(self.nbi.within(self.call_seconds), devices)
        except NbiError:
            return {}
        return {name: router.id for name, router in found.items() if isinstance(router, Router)}

    def counters(self, device: str) -> Counters | Failure:
        return self._with_router(device, lambda nbi, router: counters.read(nbi, router, "counters"))

    def start(self, diagnostic: Diagnostic, within: float) -> Fenced | Failure | None:
        deadline = monotonic() + within
        return self._with_router(
            diagnostic.device, lambda nbi, router: _start(nbi, router, diagnostic, deadline)
        )

    def collect(self, diagnostics: Sequence[Diagnostic]) -> Sequence[Outcome]:
        nbi = self.nbi.within(self.call_seconds)
        try:
            found = find(nbi, (diagnostic.device for diagnostic in diagnostics))
        except NbiError as error:
            return [error.failure] * len(diagnostics)
        return [_collect(nbi, found[diagnostic.device], diagnostic) for diagnostic in diagnostics]

    def refresh(self, diagnostic: Diagnostic) -> Failure | None:
        return self._with_router(diagnostic.device, lambda nbi, router: _refresh(nbi, router, diagnostic))

    def stop(self, diagnostic: Diagnostic) -> Failure | None:
        return self._with_router(diagnostic.device, lambda nbi, router: _stop(nbi, router, diagnostic))

    def preflight(self, definition: Definition) -> Iterator[LocationCheck]:
        return preflight.check_locations(self.nbi, definition, self.sessions)

    def _with_router(self, name: str, action: Callable[[Nbi, Router], T]) -> T | Failure:
        """Look the device up and run the action on it, all within `call_seconds`."""
        nbi = self.nbi.within(self.call_seconds)
        try:
            router = find(nbi, [name])[name]
            return action(nbi, router) if isinstance(router, Router) else router
        except NbiError as error:
            return error.failure


def _start(nbi: Nbi, router: Router, diagnostic: Diagnostic, deadline: float) -> Fenced | Failure | None:
    """Start the test. Until the fence is up, try again after a script timeout or a refused input."""
    timeouts, cut_off = 0, False
    while True:
        failure = _try_start(nbi, router, diagnostic, deadline, was_cut_off=cut_off)
        cut_off = failure == tasks.SCRIPT_TIMEOUT
        if not cut_off and not (isinstance(failure, Failure) and failure.cause == Cause.DEVICE_ERROR):
            return failure
        timeouts += cut_off
        notes_before, router = router.notes, reread(nbi, router)
        worth_a_try = timeouts < tasks.TRIES if cut_off else router.notes != notes_before
        if not worth_a_try or router.fence >= diagnostic.number or monotonic() >= deadline:
            return failure


def _try_start(
    nbi: Nbi, router: Router, diagnostic: Diagnostic, deadline: float, *, was_cut_off: bool
) -> Fenced | Failure | None:
    if router.fence > diagnostic.number:
        return Fenced(router.fence)
    failure, answered = None, False
    if router.fence < diagnostic.number:
        with suppress(NoAnswer):
            failure = _send_start(nbi, router, diagnostic, deadline, was_cut_off=was_cut_off)
            answered = True
    try:
        failure = _why_never_started(nbi, router, diagnostic, failure)
    except NbiError:
        return None  # It may have started, and a failure would have the prober run it again.
    # If the NBI never answered, our request may still reach it, so the start is not known to be lost.
    return None if failure == START_LOST and not answered else failure


def _send_start(
    nbi: Nbi, router: Router, diagnostic: Diagnostic, deadline: float, *, was_cut_off: bool
) -> Failure | None:
    """Queue the start and wake the device. Return a failure if the device could not be reached."""
    install.clear_preset_fault(nbi, router.id)
    if quirks.quirks_of(router).interface == "wan":
        surveyed = survey.load(nbi, router) if router.surveyed else survey.run(nbi, router, "survey")
        if isinstance(surveyed, Failure):
            return surveyed
        router = surveyed
    expiry = nbi.now() + timedelta(seconds=deadline - monotonic())
    call = start_call(router, diagnostic, was_cut_off=was_cut_off)
    return tasks.post(nbi, router, _start_key(diagnostic), call, expiry)


def _why_never_started(
    nbi: Nbi, router: Router, diagnostic: Diagnostic, failure: Failure | None = None
) -> Failure | None:
    """Say why the test will not run, or None if it did or still may. A failed start leaves the queue."""
    if task := tasks.queued(nbi, router, _start_key(diagnostic)):
        fault = tasks.fault(nbi, task)
        expired = task.expiry <= nbi.now()
        failure = fault.failure if fault else failure or (tasks.NO_CALL_BACK if expired else None)
        if not failure or not tasks.withdraw(nbi, task):
            return None
        if failure == tasks.SCRIPT_TIMEOUT:  # The script may have got as far as its request.
            state = f"{router.data_model.objects[diagnostic.kind]}.DiagnosticsState"
            if reread(nbi, router).parameter(state).text != "Requested":
                return failure
        # Only a fault from the device or the script is certain. After a broken link, the test may have begun.
        elif fault and fault.code.startswith(("cwmp.", "script.")):
            return NOT_INSTALLED if fault.code == "script.TypeError" and install.outdated(nbi) else failure
    if reread(nbi, router).fence >= diagnostic.number:
        return None
    return failure or (NOT_INSTALLED if install.outdated(nbi) else START_LOST)


def _collect(nbi: Nbi, router: Router | Failure, diagnostic: Diagnostic) -> Outcome:
    if isinstance(router, Failure):
        return router
    if router.armed == diagnostic.number:
        return outcome(router, diagnostic)
    try:
        return _why_never_started(nbi, router, diagnostic)
    except NbiError as error:
        return error.failure


def _refresh(nbi: Nbi, router: Router, diagnostic: Diagnostic) -> Failure | None:
    if router.armed < router.fence == diagnostic.number:
        return START_BROKE_OFF
    path = router.data_model.objects[diagnostic.kind]
    failure = tasks.run(nbi, router, "collect", ["fcc_collect", True, path])
    # A test that fills a slow line can keep its device from answering. If we said OFFLINE, the prober would
    # take the test as never begun, and run it again at the same size.
    if failure and failure.cause == Cause.OFFLINE and router.armed == diagnostic.number:
        return Failure(Cause.TIMED_OUT, f"it began the test, and then did not answer: {failure.detail}")
    return failure


def _stop(nbi: Nbi, router: Router, diagnostic: Diagnostic) -> Failure | None:
    number = diagnostic.number
    if router.fence > number or (router.armed == number and outcome(router, diagnostic)):
        return None
    start = tasks.queued(nbi, router, _start_key(diagnostic))
    withdrawn = not start or tasks.withdraw(nbi, start)
    failure = tasks.run(nbi, router, f"stop:{number}", stop_call(router, diagnostic), STOP_SECONDS)
    # An offline device that never began the test counts as stopped: the queued stop will bar a late start.
    if failure and failure.cause == Cause.OFFLINE and withdrawn and reread(nbi, router).fence < number:
        return None
    return failure


def _start_key(diagnostic: Diagnostic) -> str:
    """Name a start's task by its number, so that a late start cannot replace a newer one in the queue."""
    return f"start:{diagnostic.number}"

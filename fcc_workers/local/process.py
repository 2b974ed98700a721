"""A child process that can be stopped, killed and started again, and that never outlives us."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fcc_workers.settings import SettingError

STOP_SECONDS = 10
START_SECONDS = 120

# A child first writes its id to its lifeline, and lets go of that pipe. Then only we hold it, so the second
# `read` returns when we are gone, even by SIGKILL. At no instant does a child run untied.
LIFELINE = 'read id || exit; read _; kill -s "$0" -- "-$id"'
TIED = 'echo $$ >&0; exec "$0" "$@" </dev/null'


class StartError(SettingError):
    """Something could not be started. The message is one line, for the operator."""


@dataclass(eq=False)
class Process:
    name: str
    command: Sequence[str | Path]
    log: Path
    env: Mapping[str, str] | None = None
    popen_options: Mapping[str, Any] = field(default_factory=dict)
    ready_line: str = ""
    stop_signal: signal.Signals = signal.SIGTERM
    orphan_signal: signal.Signals = signal.SIGKILL
    _log_start: int = field(default=0, init=False, repr=False)
    _child: subprocess.Popen[bytes] | None = field(default=None, init=False, repr=False)
    _lifeline: subprocess.Popen[bytes] | None = field(default=None, init=False, repr=False)
    pid: int = field(init=False, repr=False)

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self) -> None:
        """In a session of its own, so that Ctrl-C reaches only us and we choose the order of stopping."""
        self.kill()
        self.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lifeline = subprocess.Popen(
            ["/bin/sh", "-c", LIFELINE, self.orphan_signal.name.removeprefix("SIG")],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            child = subprocess.Popen(
                ["/bin/sh", "-c", TIED, *self.command],
                env=self.env,
                stdin=self._lifeline.stdin,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.popen_options,
            )
        self.pid, self._child = child.pid, child

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if not self.running or time.monotonic() > deadline:
                last_line = self.output().strip().rpartition("\n")[2]
                raise StartError(f"{self.name} did not start: {last_line} (more in {self.log})")
            time.sleep(0.05)

    def ready(self) -> bool:
        return self.ready_line in self.output()

    def output(self) -> str:
        """What it has written since it was last started."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def kill(self) -> None:
        """SIGKILL its whole group: a dead worker's pool would otherwise stay behind."""
        if self._child:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            self._child.wait()
        if self._lifeline:
            self._lifeline.communicate()
        self._child = self._lifeline = None

    def stop(self) -> None:
        stop_all([self])


def start_all(processes: Sequence[Process]) -> None:
    """Start them side by side, and return when all are ready."""
    for process in processes:
        process.start()
    for process in processes:
        process.wait_until(process.ready)


def stop_all(processes: Iterable[Process], seconds: float = STOP_SECONDS) -> None:
    """Ask them all to stop, and kill what is left after `seconds`."""
    processes = list(processes)
    deadline = time.monotonic() + seconds
    for process in processes:
        if process.running:
            os.kill(process.pid, process.stop_signal)
    while any(process.running for process in processes) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in processes:
        process.kill()

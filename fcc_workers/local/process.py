"""A child process that can be stopped, killed and started again, and that never outlives us."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from fcc_workers.settings import SettingError

STOP_SECONDS = 10
START_SECONDS = 120

# Each child has a watcher: a shell that reads from a pipe, and signals the child's group once we are gone.
# The child writes its process id to that pipe and closes it before it runs its command. Then only we hold the
# pipe open, so the watcher's second `read` returns when we end, even by SIGKILL.
WATCHER = 'read id || exit; read _; kill -s "$0" -- "-$id"'
REGISTER_AND_RUN = 'echo $$ >&0; exec "$0" "$@" </dev/null'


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
    orphan_signal: signal.Signals = signal.SIGKILL  # Sent to the child if we end without stopping it.
    repair: Callable[[str], None] | None = None  # Called before a restart, with the last run's output.
    _log_start: int = field(default=0, init=False, repr=False)
    _child: subprocess.Popen[bytes] | None = field(default=None, init=False, repr=False)
    _watcher: subprocess.Popen[bytes] | None = field(default=None, init=False, repr=False)
    pid: int = field(init=False, repr=False)

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self) -> None:
        """Start it in a session of its own, so that Ctrl-C reaches only us and we stop things in order."""
        if self.repair and self._child:
            self.repair(self.output())
        self.kill()
        self.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", WATCHER, self.orphan_signal.name.removeprefix("SIG")],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._watcher.stdin
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            child = self._launch(log, self._watcher.stdin)
        self.pid, self._child = child.pid, child

    def _launch(self, log: IO[bytes], to_watcher: IO[bytes]) -> Any:
        return subprocess.Popen(
            ["/bin/sh", "-c", REGISTER_AND_RUN, *self.command],
            env=self.env,
            stdin=to_watcher,
            stdout=log,
            stderr=log,
            start_new_session=True,
            **self.popen_options,
        )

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
        """Return what it has written since it was last started."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def kill(self) -> None:
        """Kill its whole process group, or a dead worker's pool processes would stay behind."""
        if self._child:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            self._child.kill()  # One that has just been forked may have no group of its own yet.
            self._child.wait()
        if self._watcher:
            self._watcher.communicate()
        self._child = self._watcher = None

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

"""Python children that are forked from this process, and so share the memory of its imports.

Started afresh, each child of `fcc up` would import the same 80 MB of libraries for itself.
"""

import gc
import os
import runpy
import signal
import sys
import tempfile
from importlib import import_module
from multiprocessing.context import ForkProcess
from typing import IO

from setproctitle import getproctitle, setproctitle

from fcc_workers import outbound
from fcc_workers.local.process import Process

getproctitle()  # This first call finds the process title's memory, which fails once os.environ has changed.

# Celery imports these only once a worker or its pool starts.
_IMPORTED_BY_EVERY_WORKER = (
    "celery.apps.worker",
    "celery.backends.redis",
    "celery.worker.components",
    "celery.worker.consumer",
    "celery.worker.strategy",
    "celery.events.dispatcher",
    "fcc_workers.broker.transport",
    "kombu.pidbox",
    "billiard.sharedctypes",
    "billiard.synchronize",
    # Each pool process uses these two, to ask the kernel to end it with its parent.
    "_cffi_backend",
    "cffi.cparser",
)


def import_shared_modules() -> None:
    """Import what the children need. The Celery app reads the settings, so they must be final by now."""
    import_module("celery.bin.celery")  # It loads Flower, which must come before our app sets its defaults.
    import_module("fcc_workers.celery").app.loader.import_default_modules()
    for module in _IMPORTED_BY_EVERY_WORKER:
        import_module(module)
    outbound.warm_up()


class ForkedProcess(Process):
    """Runs a command of the form `python -m MODULE ARGUMENTS` in a fork."""

    def _launch(self, log: IO[bytes], to_watcher: IO[bytes]) -> "_Fork":
        gc.freeze()  # A collection in a child would write to every object, and so copy the shared memory.
        child = _Fork(name="MainProcess", target=self._run, args=(log.fileno(), to_watcher.fileno()))
        child.start()
        return child

    def _run(self, log: int, to_watcher: int) -> None:
        """Leave behind the parent's session, signal handlers and open files, and run the module."""
        os.setsid()
        os.write(to_watcher, f"{os.getpid()}\n".encode())
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        for source, stream in [(os.open(os.devnull, os.O_RDONLY), 0), (log, 1), (log, 2)]:
            os.dup2(source, stream)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        sys.stdin = os.fdopen(0, closefd=False)
        sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
        os.chdir(self.popen_options["cwd"])
        os.environ.update(self.env or {})
        tempfile.tempdir = None  # Forget the parent's choice, and read TMPDIR again.

        sys.argv = [str(argument) for argument in self.command[2:]]
        setproctitle(" ".join(sys.argv))  # Or `ps` would show every child as `fcc up`.
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


class _Fork(ForkProcess):
    """A forked process with the methods of Popen that `Process` calls."""

    def poll(self) -> int | None:
        return self.exitcode

    def wait(self) -> None:
        self.join()

"""Starts workers as forks of one process that has done their imports, which saves over a second for each.

The Celery app reads the settings when it is imported, so each fork still imports that for itself.
"""

import multiprocessing
import os
import sys
from multiprocessing.connection import Connection
from multiprocessing.context import ForkServerProcess

from fcc_workers.local.forked import ForkedProcess
from fcc_workers.local.process import Process
from fcc_workers.settings import settings

multiprocessing.set_forkserver_preload(
    [
        __name__,
        *("celery.bin.celery", "celery.apps.beat", "celery.apps.worker", "celery.backends.redis"),
        *("fcc_workers.web.app", "fcc_workers.services.job_runner", "httpcore", "uvicorn"),
    ]
)
# Read once as a process starts, so a fork would not follow them.
_START_UP_VARIABLES = ("LD_PRELOAD", "PYTHONPATH", "TZ")
_AT_FIRST = {name: os.environ.get(name) for name in _START_UP_VARIABLES}


class PreloadedProcess(Process):
    """Runs `python -m MODULE ARGUMENTS` in such a fork, and any other command in the ordinary way."""

    def _launch(self, log, to_watcher):
        if self.command[1] != "-m" or any(self.env.get(name) != value for name, value in _AT_FIRST.items()):
            return super()._launch(log, to_watcher)
        process = ForkedProcess(self.name, self.command, self.log, self.env, self.popen_options)
        # A Connection is how multiprocessing hands an open file to another process.
        with Connection(os.dup(log.fileno())) as output, Connection(os.dup(to_watcher.fileno())) as watcher:
            child = _Fork(name="MainProcess", target=_run, args=(process, output, watcher))
            child.start()
        return child


def _run(process, output, watcher):
    assert "fcc_workers.celery" not in sys.modules, "a preloaded module has imported the Celery app"
    os.environ.clear()
    settings.cache_clear()
    sys.path.insert(0, str(process.popen_options["cwd"]))  # As `python -m` does.
    process._run(output.fileno(), watcher.fileno())


class _Fork(ForkServerProcess):
    """Has the methods of Popen that `Process` calls."""

    def poll(self):
        return self.exitcode

    def wait(self):
        self.join()

"""Workers that are forked from a parent which has done their imports, as those of `fcc up` are.

Importing takes seconds of CPU, and the run restarts a worker every few faults. The parent is a process of its
own, because it needs the workers' source and clock, and no threads. This file is its program too.
"""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import psutil

from fcc_workers.local import children
from fcc_workers.local.forked import ForkedProcess, import_shared_modules
from fcc_workers.local.process import Process
from fcc_workers.settings import settings


class Parent(subprocess.Popen):
    """Use it in a `with`. When it ends, so do its children."""

    def __init__(self, logs, env, prefix=()):
        command, pipe = [*prefix, sys.executable, "-P", __file__], subprocess.PIPE
        super().__init__(command, cwd=logs, env=os.environ | env, stdin=pipe, stdout=pipe, text=True)
        self._logs, self._turn = logs, threading.Lock()

    def child(self, name, kind, **env):
        """Return one of `CHILDREN`, not yet started, with these variables on top of the parent's."""
        log, ready_line = self._logs / f"{name}.log", children.CHILDREN[kind].ready_line
        return _Child(name, [name, kind, env], log, ready_line=ready_line, parent=self)

    def fork(self, order):
        with self._turn:
            print(json.dumps(order), file=self.stdin, flush=True)
            return _Handle(int(self.stdout.readline()))


@dataclass(eq=False, kw_only=True)
class _Child(Process):
    parent: Parent

    def _launch(self, log, to_watcher):
        return self.parent.fork(self.command)


class _Handle(psutil.Process):
    """What `Process` asks of a Popen. A dead child is a zombie until its parent starts it again."""

    def poll(self):
        with suppress(psutil.NoSuchProcess):
            if self.status() != psutil.STATUS_ZOMBIE:
                return None
        return 1

    def wait(self):
        while self.poll() is None:
            time.sleep(0.01)


def _serve():
    import_shared_modules()
    for module in ("httpcore", "anyio._backends._asyncio"):  # Or each new pool process does, to post.
        import_module(module)
    settings.cache_clear()  # Each child has a database URL of its own.
    known = {}
    while line := sys.stdin.readline():
        name, kind, env = json.loads(line)
        if name not in known:
            known[name] = children.process(name, children.CHILDREN[kind], Path.cwd(), env, ForkedProcess)
        known[name].start()
        print(known[name].pid, flush=True)
    os._exit(0)  # An ordinary exit would wait for the children.


if __name__ == "__main__":
    _serve()

"""Keeps processes running until we are told to stop."""

import os
import shutil
import signal
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from fcc_workers.local.process import Process

RESTART_SECONDS = 3
LOG_BYTES = 20_000_000


def interrupt_once() -> None:
    """Raise KeyboardInterrupt at the first signal to stop. Ignore later ones, so that stopping completes."""

    def interrupt(*_: object) -> NoReturn:
        handle(lambda *_: None)
        raise KeyboardInterrupt

    def handle(handler: Callable[..., None]) -> None:
        signal.signal(signal.SIGINT, handler)
        signal.signal(signal.SIGTERM, handler)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # a closed terminal, unless under nohup
            signal.signal(signal.SIGHUP, handler)

    handle(interrupt)


def keep_running(processes: Sequence[Process], say: Callable[[str], None]) -> NoReturn:
    """Restart each process that dies, and rotate the logs, until interrupted."""
    not_before = dict.fromkeys(processes, 0.0)
    while True:
        time.sleep(0.25)
        for process in processes:
            try:
                if not process.running and time.monotonic() >= not_before[process]:
                    not_before[process] = time.monotonic() + RESTART_SECONDS
                    process.start()
                    say(f"{process.name} died and was started again; see {process.log}")
                rotate(process.log)
            except OSError as error:  # a full disk, say: no reason to stop the others
                say(f"{process.name}: {error}")


def rotate(log: Path) -> None:
    """Copy a full log to NAME.log.1 and empty it. It is not renamed, because its writer holds it open."""
    if log.exists() and log.stat().st_size > LOG_BYTES:
        shutil.copyfile(log, log.with_suffix(".log.1"))
        os.truncate(log, 0)

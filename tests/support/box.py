"""Run the box's program: in a thread, or as the one file that users get."""

import os
import sys
from contextlib import contextmanager
from threading import Thread

from fcc_box.box import Box
from fcc_box.line import Line
from fcc_workers.local.process import Process
from fcc_workers.services.box_program import program


@contextmanager
def box_in_thread(url, token, interface=None, allow_private=True):
    box = Box(Line(url, token, allow_private=True), interface, allow_private)
    box.thread = Thread(target=box.run, daemon=True)
    box.thread.start()
    try:
        yield box
    finally:
        box.closed.set()
        box.abort.set()


def box_process(folder, name, url, token, *flags, python=(sys.executable,)):
    """Not yet started. Python is told to see no installed package."""
    (folder / "fcc-box.pyz").write_bytes(program())
    return Process(
        name,
        [*python, "-I", "-S", folder / "fcc-box.pyz", "--url", url, *flags],
        log=folder / f"{name}.log",
        env={"PATH": os.environ["PATH"], "FCC_BOX_TOKEN": token},
        ready_line="is calling",
    )

"""Run a tick's slow work in a thread, so that the next ticks do not wait for it."""

import sys
import threading
from collections.abc import Callable


def start(name: str, work: Callable[[], object]) -> None:
    """Start the work in a thread, unless this process still has a thread of that name."""
    if not any(thread.name == name for thread in threading.enumerate()):
        # While the thread computes, a tick waits this long for the GIL after each round trip to a server.
        # The setting is the whole process's, and by default ten times as long.
        sys.setswitchinterval(0.0005)
        threading.Thread(target=work, name=name, daemon=True).start()

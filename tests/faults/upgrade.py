"""An older release that runs first, and is upgraded under load by the steps in docs/howto/upgrade.md."""

from contextlib import contextmanager
from dataclasses import replace

from fcc_workers.local import children
from fcc_workers.local.process import start_all, stop_all
from tests.faults.system import fcc, must_succeed


@contextmanager
def old_release(system, checkout):
    """Run the release in this checkout, from its own .venv, for the block. Then upgrade it to ours."""
    python, ours = checkout / ".venv/bin/python", dict(system.children)
    # An older release may not rejoin, and would lose its whole window to a start that a busy machine delays.
    env = system.env | {"PYTHONPATH": str(checkout), "FCC_START_TIMEOUT_SECONDS": "120"}
    must_succeed(fcc(env, "migrate", python=python))
    plain = [
        children.process(name, children.CHILDREN[name], system.folder / "logs" / "old", env) for name in ours
    ]
    old = [replace(process, command=[python, *process.command[1:]]) for process in plain]
    system.children.update(zip(ours, old, strict=True))
    try:
        start_all(old)
        yield
        must_succeed(fcc(env, "backup", system.folder / "before-the-upgrade.dump", python=python))
    finally:
        stop_all(old)
    system.children.update(ours)
    system.start()
    must_succeed(fcc(system.env, "check"))

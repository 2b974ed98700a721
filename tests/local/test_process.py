import os
import sys

import pytest

from fcc_workers.local import supervise
from fcc_workers.local.process import Process, StartError, start_all, stop_all


def python(code, tmp_path):
    return Process("child", [sys.executable, "-u", "-c", code], tmp_path / "child.log", ready_line="here")


def test_a_child_that_ignores_the_signal_is_killed(tmp_path):
    child = python("import signal as s; s.signal(s.SIGTERM, s.SIG_IGN); print('here'); s.pause()", tmp_path)
    start_all([child])
    stop_all([child], seconds=0.2)
    with pytest.raises(ProcessLookupError):
        os.kill(child.pid, 0)


def test_a_child_that_cannot_start_is_named_with_its_last_words(tmp_path):
    (tmp_path / "child.log").write_text("here, in an earlier run\n")
    child = python("raise SystemExit('no such queue')", tmp_path)
    with pytest.raises(StartError, match="child did not start: no such queue"):
        start_all([child])
    child.kill()


def test_a_long_log_is_set_aside(tmp_path, monkeypatch):
    monkeypatch.setattr(supervise, "LOG_BYTES", 3)
    log = tmp_path / "child.log"
    with log.open("a", buffering=1) as writer:
        print("older", file=writer)
        supervise.rotate(log)
        print("n", file=writer)
    supervise.rotate(log)
    assert (log.read_text(), (tmp_path / "child.log.1").read_text()) == ("n\n", "older\n")

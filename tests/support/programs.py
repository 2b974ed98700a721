"""Fixtures that run the `fcc` command, and that find the other programs which some tests need."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from fcc_workers.cli.main import main


@pytest.fixture
def fcc():
    """`fcc("show", name)` runs the installed command and returns its `CompletedProcess`, with text output."""

    def fcc(*arguments, timeout=120, **options):
        command = [Path(sys.executable).with_name("fcc"), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)

    return fcc


@pytest.fixture
def fcc_in_process(monkeypatch, capsys):
    """Like `fcc`, but in the test's own process, which saves a second each time."""

    def fcc(*arguments):
        monkeypatch.setattr(sys, "argv", ["fcc", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capsys.readouterr())

    return fcc


@pytest.fixture
def needs():
    """`needs(path, what)` skips the test if a program is missing. In CI, which has them all, it fails."""

    def needs(path, what):
        if not path:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what} on PATH")
        return path

    return needs

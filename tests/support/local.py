"""Fixtures that start `fcc up` and other long-running commands, and end them after the test."""

import os
import sys
from pathlib import Path

import pytest

from fcc_workers.local.ports import free_port
from fcc_workers.local.process import Process, start_all


@pytest.fixture
def folder(configure, tmp_path):
    """Settings with which `fcc up` starts, in a data folder of its own."""
    ports = {"flower_port": free_port(), "http_port": free_port()}
    configure(data_dir=tmp_path / "data", acs="simulated", tick_seconds=0.2, **ports)
    return tmp_path / "data"


@pytest.fixture
def launch(tmp_path):
    started = []

    def launch(*command, ready_line):
        log = tmp_path / f"launched-{len(started)}.log"
        started.append(Process(str(command[0]), command, log, dict(os.environ), ready_line=ready_line))
        start_all(started[-1:])
        return started[-1]

    yield launch
    for process in started:
        process.kill()


@pytest.fixture
def up(folder, launch):
    return lambda: launch(Path(sys.executable).with_name("fcc"), "up", ready_line="\nready\n")

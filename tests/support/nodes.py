"""pytest-celery's fixtures on local processes, in place of its Docker containers.

`celery_setup` is a Redis and one worker that serves every queue, on the test's `database`, with `acs` as its
webhook ACS. Add `beat` for ticks. To change settings, parametrize or override `more_settings`.
"""

import os
import signal as signals

import pytest
from pytest_celery import CeleryTestWorker, RedisTestBackend, RedisTestBroker

from fcc_workers.local import children
from fcc_workers.local.process import start_all, stop_all
from tests.support.acs import RecordingAcs
from tests.support.client import Client
from tests.support.preloaded import PreloadedProcess

EVERY_QUEUE = children.Child(f"{children.WORKER} -n all@%h -c 4", " ready.")


class Container:
    """Presents a local process to pytest-celery as a container. It is pinned, as this API is private."""

    def __init__(self, process, start, url=None):
        self.process, self._start = process, start
        self.name = self.id = process.name
        self.celeryconfig = {"url": url, "host_url": url}

    @property
    def status(self):
        return "running" if self.process.running else "exited"

    def logs(self):
        return self.process.output()

    def ready(self):
        return self.process.running

    def kill(self, signal="SIGKILL"):
        if signal == "SIGKILL":
            self.process.kill()
        else:
            os.kill(self.process.pid, getattr(signals, signal))

    def restart(self, timeout=None):
        self.process.stop()
        self._start()

    def reload(self):
        """Do nothing, since `status` asks the process each time."""

    def teardown(self):
        """Do nothing, since the fixture that started the process ends it."""


@pytest.fixture
def acs():
    """A running webhook ACS that accepts and records every command."""
    acs = RecordingAcs()
    acs.start()
    yield acs
    acs.stop()


@pytest.fixture
def more_settings():
    """Settings for the spawned processes, by name without `FCC_`. Tests override this fixture."""
    return {}


@pytest.fixture
def system_settings(acs, more_settings):
    """All settings of the spawned processes: the test's ACS, short intervals, and `more_settings`."""
    quick = {"tick_seconds": 0.2, "command_lease_seconds": 4}
    return {"acs": "webhook", "acs_url": acs.url, **quick, **more_settings}


@pytest.fixture
def spawn(database, broker, system_settings, configure, tmp_path):
    """A function that starts processes, and returns them once they are ready. They end with the test.

    Each argument is a `Child`, or the name of one that `fcc up` runs, as in `spawn("beat", "flower")`.
    """
    configure(**system_settings)
    started = []

    def spawn(*wanted):
        first = len(started)
        for child in wanted:
            name, child = (child, children.CHILDREN[child]) if isinstance(child, str) else ("worker", child)
            started.append(
                children.process(f"{name}-{len(started)}", child, tmp_path / "logs", kind=PreloadedProcess)
            )
        start_all(started[first:])
        return started[first:]

    yield spawn
    stop_all(started, seconds=0)
    for process in started:  # pytest shows this when the test has failed
        print(f"--- {process.log}\n{process.output()[-5000:]}")


@pytest.fixture
def celery_broker(valkey, broker):
    return RedisTestBroker(Container(valkey.process, valkey.start, broker))


@pytest.fixture
def celery_backend(celery_broker):
    return RedisTestBackend(celery_broker.container)


@pytest.fixture
def celery_worker(spawn, celery_setup_app):
    [process] = spawn(EVERY_QUEUE)
    return CeleryTestWorker(Container(process, lambda: start_all([process])), celery_setup_app)


@pytest.fixture
def beat(spawn):
    return spawn("beat")[0]


@pytest.fixture
def celery_client(broker):
    """A client that sends tasks to the test's Redis."""
    client = Client(broker)
    yield client
    client.app.close()

"""Waking the outbox follows a commit, so nothing that goes wrong with it may spoil the answer."""

import subprocess
import sys

# In a process of its own, because the app reads its settings once.
WAKE_AS_THE_CONNECTION_BREAKS = """
import kombu, redis
from fcc_workers.tasks import runner

def break_once(*_, **__):
    kombu.Queue.declare = declare
    print("broke")
    raise redis.ConnectionError

declare, kombu.Queue.declare = kombu.Queue.declare, break_once
runner.wake_outbox()
"""


def test_a_connection_that_breaks_while_the_queue_is_declared_fails_nothing(broker):
    command = [sys.executable, "-c", WAKE_AS_THE_CONNECTION_BREAKS]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "broke\n"), done.stderr

"""Kombu goes on using a channel after it has lost the connection. That may end no worker and no request."""

import subprocess
import sys

WAKE_AS_THE_CONNECTION_BREAKS = """
import kombu, redis
from fcc_workers.tasks import sends

def break_once(*_, **__):
    kombu.Queue.declare = declare
    print("broke")
    raise redis.ConnectionError

declare, kombu.Queue.declare = kombu.Queue.declare, break_once
sends.wake_outbox()
"""
# A worker lives through its connection's `connection_errors`, and exits on any other.
ACKNOWLEDGE_ON_A_LOST_CONNECTION = """
from fcc_workers.celery import app

connection = app.connection()
queue = connection.SimpleQueue("requests")
queue.put("stop")
message = queue.get_nowait()
connection.collect()
message.channel._disconnect_pools()
try:
    message.ack()
except connection.connection_errors:
    print("lost")
"""


def output(program):
    """From a process of its own, because the app reads its settings once."""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_connection_that_breaks_while_the_outbox_is_woken_fails_nothing(broker):
    assert output(WAKE_AS_THE_CONNECTION_BREAKS) == "broke\n"


def test_using_a_closed_channel_counts_as_a_lost_connection(broker):
    assert output(ACKNOWLEDGE_ON_A_LOST_CONNECTION) == "lost\n"

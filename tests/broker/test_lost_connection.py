"""Losing Redis may end no worker and fail no request, whatever state Celery and kombu are in."""

import subprocess
import sys

import psutil
import pytest

from fcc_workers.local import children
from tests.support.wait import wait_for

pytestmark = pytest.mark.slow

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
# Celery closes a lost connection twice. The first time can fail part of the way through a channel.
CLOSE_TWICE_WITH_A_MESSAGE_UNACKNOWLEDGED = """
import redis
from fcc_workers.celery import app

def break_once(*_):
    del channel.close
    raise redis.ConnectionError

connection = app.connection()
queue = connection.SimpleQueue("requests")
queue.put("stop")
channel = queue.get_nowait().channel
channel.close, channel.connection.channels = break_once, []
connection.collect()
connection.close()
print("closed")
"""
# Redis is frozen for as long as it takes the worker to give up on settling one message.
SETTLE_WHILE_REDIS_IS_FROZEN = """
import os, signal
from celery import shared_task, signals
from celery.exceptions import Reject
from kombu.transport.virtual import Channel

@shared_task(name="settled", acks_late=True)
def settled():
    if "{how}" == "reject":
        raise Reject

def frozen_once(*args, **kwargs):
    Channel.basic_{how} = settle
    os.kill({pid}, signal.SIGSTOP)
    try:
        settle(*args, **kwargs)
    finally:
        os.kill({pid}, signal.SIGCONT)

settle, Channel.basic_{how} = Channel.basic_{how}, frozen_once

@signals.worker_ready.connect
def later(**_):
    settled.delay()
"""
A_BUG_IN_THE_CONSUMER = """
from celery import signals

@signals.worker_ready.connect
def later(sender, **_):
    sender.hub.call_soon(lambda: sender.misspelt)
"""
# What a stale event does, when a new child has the descriptor of one that died together with another.
STOP_WATCHING_A_CHILD = """
from celery import signals

@signals.worker_ready.connect
def later(sender, **_):
    def stop_watching():
        pool = sender.pool._pool
        pool._event_process_exit(sender.hub, pool._pool[0])
        print("not watching")

    sender.hub.call_later(0.1, stop_watching)
"""
# A pool process writes a long message, such as a failed task's traceback, as its length and then its body.
PAUSE_WITHIN_A_MESSAGE = """
import os, pathlib, time
from billiard.connection import Connection
from celery import shared_task, signals

@shared_task(name="fail_at_length")
def fail_at_length():
    def send_and_pause(connection, length):
        send(connection, length)
        (paused := pathlib.Path("paused")).touch()
        while paused.exists():
            time.sleep(0.01)
        Connection._send = send_and_die if pathlib.Path("die").exists() else send

    def send_and_die(connection, body):
        send(connection, body[:1000])
        os._exit(1)

    send, Connection._send = Connection._send, send_and_pause
    raise ValueError("long" * 10_000)

@signals.worker_ready.connect
def later(**_):
    fail_at_length.delay()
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


def test_closing_a_channel_that_has_outlived_its_connection_fails_nothing(broker):
    assert output(CLOSE_TWICE_WITH_A_MESSAGE_UNACKNOWLEDGED) == "closed\n"


@pytest.mark.parametrize("how", ["ack", "reject"])
def test_a_worker_goes_on_after_a_message_that_it_could_not_settle(
    spawn, celery_client, valkey, tmp_path, how
):
    (tmp_path / "logs").mkdir()  # The worker imports from there.
    (tmp_path / "logs/frozen.py").write_text(
        SETTLE_WHILE_REDIS_IS_FROZEN.format(how=how, pid=valkey.process.pid)
    )
    spawn(children.Child(f"{children.WORKER} -Q fcc.control -c 1 --include frozen", f"Couldn't {how}"))
    sent = celery_client.send("status", campaign="none")
    wait_for(sent.ready)
    assert sent.get()["error"] == "not_found"


def test_a_bug_in_the_consumer_is_not_taken_for_a_lost_connection(spawn, tmp_path):
    (tmp_path / "logs").mkdir()  # The worker imports from there.
    (tmp_path / "logs/bug.py").write_text(A_BUG_IN_THE_CONSUMER)
    [worker] = spawn(children.Child(f"{children.WORKER} -Q fcc.control -c 1 --include bug", "misspelt"))
    assert "Unrecoverable error: AttributeError" in worker.output()


@pytest.mark.parametrize("dies", [False, True])
def test_a_worker_reconnects_though_it_lost_track_of_a_child(spawn, celery_client, valkey, tmp_path, dies):
    (tmp_path / "logs").mkdir()  # The worker imports from there.
    (tmp_path / "logs/stale.py").write_text(STOP_WATCHING_A_CHILD)
    [worker] = spawn(children.Child(f"{children.WORKER} -Q fcc.control -c 1 --include stale", "not watching"))
    valkey.process.kill()
    if dies:  # A worker that waits for Redis does not look after its pool.
        wait_for(lambda: "Cannot connect to redis" in worker.output())
        for child in psutil.Process(worker.pid).children():
            child.kill()
    valkey.start()
    sent = celery_client.send("status", campaign="none")
    wait_for(lambda: sent.ready() or not worker.running)
    assert worker.running and sent.get()["error"] == "not_found"


@pytest.mark.parametrize("dies", [False, True])
def test_a_worker_reconnects_in_the_middle_of_a_childs_message(spawn, celery_client, valkey, tmp_path, dies):
    (tmp_path / "logs").mkdir()  # The worker imports from there.
    (tmp_path / "logs/pause.py").write_text(PAUSE_WITHIN_A_MESSAGE)
    [worker] = spawn(children.Child(f"{children.WORKER} -Q fcc.control -c 1 --include pause", " ready."))
    wait_for((paused := tmp_path / "logs/paused").exists)
    valkey.process.kill()
    wait_for(lambda: "Cannot connect to redis" in worker.output())
    if dies:
        (tmp_path / "logs/die").touch()
    paused.unlink()
    valkey.start()
    sent = celery_client.send("status", campaign="none")
    wait_for(lambda: sent.ready() or not worker.running)
    assert worker.running and sent.get()["error"] == "not_found"

"""Celery's configuration. Redis only carries messages: whatever it loses, PostgreSQL sends again."""

from pathlib import Path
from runpy import run_path
from urllib.parse import parse_qsl, urlsplit

from kombu import Queue

from fcc_workers.settings import settings
from fcc_workers.tick_table import tick_plans

broker_url = result_backend = settings().broker_url
# Flower's Broker tab takes options such as ssl_ca_certs from here, and not from the URL.
broker_use_ssl = {k: v for k, v in parse_qsl(urlsplit(broker_url or "").query) if k.startswith("ssl_")}
accept_content = ["json"]

task_queues = [
    Queue(name, routing_key=name)
    for name in ("fcc.ticks", "fcc.control", "fcc.acs", "fcc.reports", "fcc.probes", "fcc.background")
]
task_default_queue = "fcc.control"
task_routes = {
    "fcc.bridge": {"queue": "fcc.acs"},
    "fcc.report": {"queue": "fcc.reports"},
    **{plan.task: {"queue": plan.queue} for plan in tick_plans().values()},
}

beat_scheduler = "fcc_workers.broker.beat:IntervalScheduler"  # Two beats may run.
# Loaded by its path, because Celery puts the current folder first when it imports.
beat_schedule = run_path(str(Path(__file__).with_name("beat_schedule.py")))["beat_schedule"]

broker_transport = "fcc_workers.broker.transport:Transport"
broker_transport_options = {
    # Without these, a send can hang for ever.
    "socket_timeout": 5,
    "socket_connect_timeout": 5,
    "socket_keepalive": True,
    # A killed worker's requests come back within 35 s. Celery's defaults take over an hour.
    "visibility_timeout": 30,
    "unacked_restore_interval": 5,
    "unacked_restore_throttle": 1,
    "unacked_mutex_expire": 10,
    # Under the default names, that timeout would also act on other applications' messages in this database.
    "unacked_key": "fcc.unacked",
    "unacked_index_key": "fcc.unacked_index",
    "unacked_mutex_key": "fcc.unacked_mutex",
}
redis_socket_timeout = redis_socket_connect_timeout = 5
broker_connection_retry_on_startup = True
broker_connection_max_retries = None  # Workers and beat wait for Redis however long it takes.
worker_pool = "fcc_workers.broker.prefork:TaskPool"
worker_prefetch_multiplier = 1
worker_enable_prefetch_count_reduction = False  # It cannot go below one message a process.

task_ignore_result = True  # Only the tasks that answer store a result.
result_expires = 3600
# An answer waits for Redis however long it takes, or a request that has committed would read as failed.
result_backend_always_retry = True
result_backend_max_sleep_between_retries_ms = 2000
worker_send_task_events = True  # For Flower.

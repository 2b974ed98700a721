"""Steps that a worker takes each time it connects to Redis."""

from typing import Any

from celery import bootsteps
from celery.worker.consumer import Connection


class WatchChildrenAgain(bootsteps.StartStopStep):
    """Clear the mark of a pool process that Celery has stopped watching by mistake.

    When two processes die at once, a stale event can make Celery 5.7 stop watching a new one. It then fails
    on that mark when it reconnects, which ends the worker.
    """

    def start(self, parent: Any) -> None:
        # The pool's own list, which still has a child that died a moment ago. Other kinds of pool have none.
        for child in getattr(getattr(parent.pool, "_pool", None), "_pool", ()):
            if vars(child).get("_sentinel_poll", 0) is None:
                del vars(child)["_sentinel_poll"]


class CarryOverUnacked(bootsteps.StartStopStep):
    """Move our unanswered messages from Celery's default `unacked` keys, where release 0.1 kept them.

    Other applications' messages stay. Ours are delivered again when their visibility timeout ends.
    """

    requires = (Connection,)

    def start(self, parent: Any) -> None:
        channel = parent.connection.default_channel
        # An entry is the JSON of [message, exchange, routing key].
        endings = tuple(f'"{queue.name}"]'.encode() for queue in parent.app.conf.task_queues)
        with channel.conn_or_acquire() as redis:
            for tag, entry in redis.hscan_iter("unacked", count=100):
                if entry.endswith(endings):
                    taken_at = redis.zscore("unacked_index", tag) or 0
                    with redis.pipeline() as move:
                        move.hset(channel.unacked_key, tag, entry).hdel("unacked", tag)
                        move.zadd(channel.unacked_index_key, {tag: taken_at}).zrem("unacked_index", tag)
                        move.execute()

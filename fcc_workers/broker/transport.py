"""kombu's Redis transport, with five changes.

- Each message from our queues is checked before kombu or Celery reads it.
- A task's arguments are then left for the pool to decode.
- Our own messages expire by Redis's clock, so that hosts whose clocks disagree drop no tick.
- Using a closed channel counts as a lost connection.
- A message that could not be acknowledged makes room for the next all the same.
"""

from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn

import kombu
from celery.app.amqp import AMQP
from kombu.transport import redis, virtual
from kombu.utils import json
from redis import ConnectionError as LostConnection

from fcc_workers.broker import messages

EXPIRES_BY_REDIS = "fcc_expires_by_redis"


class _Message(virtual.Message):
    @property
    def payload(self) -> Any:
        """Leave out a checked task's arguments.

        Celery's main process would decode and pickle them for nothing: its pool reads them from the body.
        """
        workflow = self.headers.get(messages.WORKFLOW)
        return super().payload if workflow is None else [[], {}, workflow]


class _QoS(redis.QoS):
    """Frees a message's place in the worker even if Redis misses its acknowledgement.

    Celery only logs that failure. kombu would go on counting the message against the prefetch limit, and
    a worker with one process would never take another.
    """

    def ack(self, delivery_tag: str) -> None:
        virtual.QoS.ack(self, delivery_tag)
        super().ack(delivery_tag)

    def reject(self, delivery_tag: str, requeue: bool = False) -> None:
        virtual.QoS.ack(self, delivery_tag)
        super().reject(delivery_tag, requeue)


class Channel(redis.Channel):
    Message = _Message
    QoS = _QoS

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.client.set_response_callback("BRPOP", self._check_popped)

    def _check_popped(self, popped: tuple[bytes, bytes] | None, **_: object) -> tuple[bytes, Any] | None:
        """Replace the bytes that Redis took from one of our queues with a message that is safe to handle."""
        if not popped or not popped[0].startswith(b"fcc."):
            return popped
        key, raw = popped
        message = messages.checked(raw, queue=key.decode().partition(self.sep)[0], channel=self)
        headers = message["headers"]
        if headers.get(EXPIRES_BY_REDIS):
            expires = datetime.fromisoformat(headers[EXPIRES_BY_REDIS]) - self._redis_clock_ahead_by()
            headers["expires"] = expires.isoformat()
        return key, json.dumps(message)

    def _put(self, queue: str, message: dict[str, Any], **kwargs: Any) -> None:
        headers = message["headers"]
        if headers.get("expires"):
            expires = datetime.fromisoformat(headers["expires"]) + self._redis_clock_ahead_by()
            headers[EXPIRES_BY_REDIS] = expires.isoformat()
        super()._put(queue, message, **kwargs)

    def _connparams(self, asynchronous: bool = False) -> Any:
        """Raise a lost connection, not AttributeError, in a channel that outlived its connection."""
        if self.connection.client is None:
            raise LostConnection("The connection is closed.")
        return super()._connparams(asynchronous)  # type: ignore[misc]

    def _redis_clock_ahead_by(self) -> timedelta:
        with self.conn_or_acquire() as client:
            seconds, microseconds = client.time()
        return datetime.fromtimestamp(seconds + microseconds / 1e6, UTC) - datetime.now(UTC)


class _Closed:
    """Takes the place of the None that kombu leaves in a closed channel, which it may still go on to use.

    None would raise AttributeError, and end the worker. A lost connection makes it connect again.
    """

    def __bool__(self) -> bool:
        return False

    def __getattr__(self, name: str) -> NoReturn:
        raise LostConnection("The channel is closed.")


class Transport(redis.Transport):
    Channel = Channel

    def close_channel(self, channel: Any) -> None:
        super().close_channel(channel)
        channel.connection = _Closed()


class _Connection(kombu.Connection):
    def as_uri(self, *args: Any, **kwargs: Any) -> str:
        """Give the URL its own scheme, which Flower reads. kombu puts the transport's name there."""
        address = super().as_uri(*args, **kwargs).partition("://")[2]
        return f"{'rediss' if self.ssl else 'redis'}://{address}"


class Messaging(AMQP):
    """Makes Celery open its connections with `_Connection`."""

    Connection = _Connection

"""A sender that keeps the contract: it repeats each task until it is answered."""

import threading
import time
from dataclasses import dataclass, field

from celery.exceptions import TimeoutError as NoAnswer
from kombu.exceptions import OperationalError
from redis import RedisError

from tests.support.client import Client

# Celery gives up on Redis with a RuntimeError. Kombu raises an AttributeError if it reconnects while it
# declares a queue, because it then publishes on the channel that it has just closed.
BROKER_LOST = (OperationalError, RedisError, RuntimeError, AttributeError)


@dataclass(eq=False)
class Call:
    task: str
    arguments: dict
    answers: list = field(default_factory=list)
    errors: list = field(default_factory=list)  # What the task raised in place of an answer.


class Sender(threading.Thread):
    """Sends each list of calls that `volleys` gives, all at once so that they race, and awaits them."""

    def __init__(self, broker_url, volleys):
        super().__init__(daemon=True)
        self._url, self._volleys = broker_url, volleys
        self.abandoned = False
        self.calls = set()
        self.start()

    def run(self):
        self._client = Client(self._url)
        for volley in self._volleys:
            self.calls.update(volley)
            waiting, patience = list(volley), 1.5
            while waiting and not self.abandoned:
                self._try(waiting, patience)
                patience = min(patience + 0.5, 10)  # So that repeats do not swamp a slow machine.
            if self.abandoned:
                break
        self._client.app.close()

    def _try(self, waiting, patience):
        pending = []
        try:
            for call in waiting:
                pending.append((call, self._client.send(call.task, **call.arguments)))
            for call, sent in pending:
                answer = sent.get(timeout=patience, propagate=False)
                if isinstance(answer, dict):
                    call.answers.append(answer)
                    waiting.remove(call)
                else:
                    call.errors.append(repr(answer))
        except NoAnswer:
            pass
        except BROKER_LOST:
            time.sleep(0.2)
            self._client = Client(self._url)
        for _, sent in pending:
            sent.backend = None  # Or its finalizer talks to Redis, from whichever thread collects it.

"""What the server saw of each test whose URL had a tag, so that a device's own figure can be checked."""

import re
from dataclasses import dataclass
from threading import Lock

TAG = re.compile(r"[\w-]{16,64}", re.ASCII)  # A shorter tag could be guessed, so it is not remembered.
MOST_TAGS = 10_000  # Beyond this the oldest is forgotten.


@dataclass(frozen=True)
class SeenTransfer:
    """The bytes that arrived at the other end, between two readings of the monotonic clock."""

    bytes: int
    began: float
    ended: float


class Witness:
    def __init__(self) -> None:
        self._seen: dict[str, SeenTransfer] = {}
        self._open: list[str] = []  # The tag of each transfer that has not ended.
        self._lock = Lock()

    def begin(self, tag: str) -> None:
        with self._lock:
            self._open.append(tag)

    def end(self, tag: str, new: SeenTransfer) -> None:
        """Add one connection's transfer to those of the same test."""
        with self._lock:
            self._open.remove(tag)
            if not TAG.fullmatch(tag):
                return
            old = self._seen.get(tag, SeenTransfer(0, new.began, new.ended))
            self._seen[tag] = SeenTransfer(
                old.bytes + new.bytes, min(old.began, new.began), max(old.ended, new.ended)
            )
            if len(self._seen) > MOST_TAGS:
                del self._seen[next(iter(self._seen))]

    def is_open(self, tag: str) -> bool:
        return tag in self._open

    def seen(self, tag: str) -> SeenTransfer | None:
        """The whole test, or None if the tag is unknown or one of its connections is still at work."""
        with self._lock:
            return None if self.is_open(tag) else self._seen.get(tag)

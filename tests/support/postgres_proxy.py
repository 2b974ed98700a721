"""A loopback proxy between one client and PostgreSQL, which can cut, silence or pause its connections."""

import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from fcc_workers.local.ports import LOOPBACK

COMMIT = b"Q\0\0\0\x0bCOMMIT\0"
# Most transactions are idle ticks, and a fault at their commit would show nothing.
WRITES = (
    b"INSERT INTO history",
    b"INSERT INTO results",
    b"UPDATE commands",
    b"UPDATE probed_devices",
    b"DELETE FROM events WHERE events.activation_id = ",
)


@dataclass(eq=False)
class Link:
    """One connection through the proxy."""

    client: socket.socket
    server: socket.socket
    wrote: bool = False
    committing: bool = False
    silent: bool = (
        False  # It stays open, but nothing passes, and the client is not told if the server leaves.
    )

    def cut(self):
        for end in (self.client, self.server):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


@dataclass
class Pause:
    """A wish to pause the next connection that commits a write."""

    link: Link | None = None
    begun: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


class Proxy:
    """Listens on one port for each server. `url` names all of these ports, as libpq's several hosts."""

    def __init__(self, *database_urls):
        self._listeners, self._links, self._pauses = [], set(), {}
        self.held = []  # "before" or "after", for each commit that was paused.
        for url in database_urls:
            self._listeners.append(listener := socket.create_server((LOOPBACK, 0)))
            threading.Thread(target=self._accept, args=[listener, urlsplit(url).port], daemon=True).start()
        hosts = ",".join(f"{LOOPBACK}:{listener.getsockname()[1]}" for listener in self._listeners)
        self.url = url.replace(f"{LOOPBACK}:{urlsplit(url).port}", hosts)

    def close(self):
        for listener in self._listeners:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            listener.close()
        self.cut()

    def cut(self):
        """Close every open connection, and return how many there were."""
        return len([link.cut() for link in list(self._links)])

    def silence(self):
        """Make every open connection silent for good, and return how many there were. New ones work."""
        links = list(self._links)
        for link in links:
            link.silent = True
        return len(links)

    @contextmanager
    def holding(self, instant, patience):
        """Pause the next writer "before" its commit, with its locks, or "after" it, not yet acknowledged.

        Gives its link, or None if nothing was written within `patience` seconds.
        """
        pause = self._pauses[instant] = Pause()
        try:
            pause.begun.wait(patience)
            self._pauses.pop(instant, None)
            yield pause.link
        finally:
            pause.released.set()

    def _pause_if_asked(self, instant, link):
        if pause := self._pauses.pop(instant, None):
            pause.link = link
            self.held.append(instant)
            pause.begun.set()
            pause.released.wait()

    def _accept(self, listener, port):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[listener.accept()[0], port], daemon=True).start()

    def _serve(self, client, port):
        with suppress(OSError), client, socket.create_connection((LOOPBACK, port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link = Link(client, server)
            self._links.add(link)
            replies = threading.Thread(target=self._pass_replies, args=[link], daemon=True)
            replies.start()
            self._pass_statements(link)
            replies.join()
            self._links.remove(link)

    def _pass_statements(self, link):
        with suppress(OSError):
            while data := link.client.recv(65536):
                link.wrote |= any(write in data for write in WRITES)
                if data == COMMIT and link.wrote:
                    self._pause_if_asked("before", link)
                    link.wrote, link.committing = False, True
                if not link.silent:
                    link.server.sendall(data)
        link.cut()

    def _pass_replies(self, link):
        with suppress(OSError):
            while data := link.server.recv(65536):
                if link.committing:
                    link.committing = False
                    self._pause_if_asked("after", link)
                if not link.silent:
                    link.client.sendall(data)
        if not link.silent:
            link.cut()

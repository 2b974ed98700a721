"""A loopback proxy between one worker and PostgreSQL, which can hold a connection still around a commit."""

import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from fcc_workers.local.ports import LOOPBACK

COMMIT = b"Q\0\0\0\x0bCOMMIT\0"
# Most transactions are idle ticks, and a fault at their commit would show nothing.
WRITES = (b"INSERT INTO history", b"INSERT INTO results", b"UPDATE commands", b"UPDATE probed_devices")


@dataclass(eq=False)
class Link:
    worker: socket.socket
    server: socket.socket
    wrote: bool = False
    committing: bool = False

    def cut(self):
        for end in (self.worker, self.server):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


@dataclass
class Trap:
    link: Link | None = None
    sprung: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


class Proxy:
    def __init__(self, database_url):
        self._port = urlsplit(database_url).port
        self._listener = socket.create_server((LOOPBACK, 0))
        self._links, self._traps = set(), {}
        self.held = []  # The instant of each commit that was held.
        self.url = database_url.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cut(self):
        """Returns how many connections that was."""
        return len([link.cut() for link in list(self._links)])

    @contextmanager
    def holding(self, instant, patience):
        """Hold the next writer "before" its commit, with its locks, or "after" it, not yet acknowledged.

        Gives its link, or None if nothing was written within `patience` seconds.
        """
        trap = self._traps[instant] = Trap()
        try:
            trap.sprung.wait(patience)
            self._traps.pop(instant, None)
            yield trap.link
        finally:
            trap.released.set()

    def _spring(self, instant, link):
        if trap := self._traps.pop(instant, None):
            trap.link = link
            self.held.append(instant)
            trap.sprung.set()
            trap.released.wait()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, worker):
        with suppress(OSError), worker, socket.create_connection((LOOPBACK, self._port)) as server:
            for end in (worker, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link = Link(worker, server)
            self._links.add(link)
            replies = threading.Thread(target=self._pass_replies, args=[link], daemon=True)
            replies.start()
            self._pass_statements(link)
            replies.join()
            self._links.remove(link)

    def _pass_statements(self, link):
        with suppress(OSError):
            while data := link.worker.recv(65536):
                link.wrote |= any(write in data for write in WRITES)
                if data == COMMIT and link.wrote:
                    self._spring("before", link)
                    link.wrote, link.committing = False, True
                link.server.sendall(data)
        link.cut()

    def _pass_replies(self, link):
        with suppress(OSError):
            while data := link.server.recv(65536):
                if link.committing:
                    link.committing = False
                    self._spring("after", link)
                link.worker.sendall(data)
        link.cut()

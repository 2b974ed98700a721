"""The real test server, in a thread and on loopback."""

from contextlib import contextmanager
from threading import Thread

from fcc_workers.test_server.server import ServerLimits, SpeedServer


@contextmanager
def serving(server):
    """Run a server of `socketserver`, which gains `port` and `url`."""
    server.port = server.server_address[1]
    server.url = f"http://127.0.0.1:{server.port}"
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


def speed_server(allowed=(), **limits):
    return serving(SpeedServer("127.0.0.1", 0, allowed, ServerLimits(**limits)))

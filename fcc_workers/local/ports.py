"""Ports to listen on."""

import secrets
import socket

from fcc_workers.local.process import StartError

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    """Pick a free port below the range of outgoing connections, so that it is still free after a restart."""
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        try:
            require_free(LOOPBACK, port, "a server")
        except StartError:
            continue
        return port


def require_free(host: str, port: int, purpose: str) -> None:
    """Raise StartError, naming the purpose, unless we could listen on this port."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise StartError(f"cannot listen on {host} port {port} for {purpose}: {cause}") from None

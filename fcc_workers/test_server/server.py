"""Who may connect, how many at once, and for how long. Each connection has a thread, and one request."""

import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from socketserver import ThreadingTCPServer
from typing import Any

from fcc_workers.test_server.transfers import TransferHandler, noise
from fcc_workers.test_server.witness import Witness

Network = IPv4Network | IPv6Network


@dataclass(frozen=True)
class ServerLimits:
    connections: int = 512
    connections_per_address: int = 64  # A router opens up to eight, and several may share a carrier's NAT.
    bytes: int = 50_000_000_000  # The most that one request may download or upload.
    seconds: float = 300  # A connection is ended after this, even if it is still sending.
    silent_seconds: float = 20


class SpeedServer(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, listen: str, port: int, allowed: Sequence[Network], limits: ServerLimits) -> None:
        self.allowed, self.limits, self.witness = allowed, limits, Witness()
        self.connections: dict[socket.socket, tuple[Network, float]] = {}  # Each one's client and deadline.
        self.address_family = socket.AF_INET6 if ":" in listen else socket.AF_INET
        noise()  # Made now, or the first download would wait for it and read slow.
        super().__init__((listen, port), TransferHandler)

    def server_bind(self) -> None:
        if self.address_family == socket.AF_INET6:  # So that "::" takes IPv4 too.
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
        super().server_bind()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Admit a connection, or turn it away before it has a thread."""
        address = ip_address(client_address[0])
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        if not address.is_loopback and not any(address in network for network in self.allowed):
            return _turn_away(request, "403 Forbidden")
        # Under IPv6 one machine can take any address of its /64, so those count as one.
        client = ip_network((address, 64 if address.version == 6 else 32), strict=False)
        clients, limits = [other for other, _ in self.connections.copy().values()], self.limits
        if len(clients) >= limits.connections or clients.count(client) >= limits.connections_per_address:
            return _turn_away(request, "503 Service Unavailable")
        self.connections[request] = client, time.monotonic() + limits.seconds
        request.settimeout(limits.silent_seconds)
        return True

    def service_actions(self) -> None:
        """End the connections that have had their time. `serve_forever` calls this twice a second."""
        for connection, (_, deadline) in self.connections.copy().items():
            if time.monotonic() > deadline:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def close_request(self, request: Any) -> None:
        self.connections.pop(request, None)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A device ends a timed test by hanging up.
            super().handle_error(request, client_address)


def _turn_away(connection: socket.socket, status: str) -> bool:
    with suppress(OSError):
        connection.send(f"HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode())
    return False

"""`fcc test-server`, which routers and boxes measure against."""

import socket
from contextlib import suppress
from ipaddress import ip_network
from typing import Annotated

import typer

from fcc_models.refusal import Refusal
from fcc_workers.test_server.server import ServerLimits, SpeedServer


def test_server(
    listen: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="By default loopback, or with --allow every address."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N")] = 8080,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="CIDR", help="A network that may use it. May be repeated.")
    ] = None,
) -> None:
    try:
        allowed = [ip_network(network) for network in allow or []]
    except ValueError as error:
        raise Refusal("not_a_network", cause=error) from None
    everywhere = "::" if socket.has_dualstack_ipv6() else "0.0.0.0"
    listen = listen or (everywhere if allowed else "127.0.0.1")
    try:
        server = SpeedServer(listen, port, allowed, ServerLimits())
    except OSError as error:
        raise Refusal("cannot_serve_tests", address=listen, port=port, cause=error.strerror) from None
    users = ", ".join(["this machine", *map(str, allowed)])
    print(f"Serving /download/{{bytes}} and /upload on {listen} port {port}, to {users}.", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()

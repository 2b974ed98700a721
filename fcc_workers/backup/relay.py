"""Keep pg_dump harmless behind a pooler such as PgBouncer.

pg_dump changes its session before it begins its transaction: it empties the search_path, and turns the
timeouts off. A pooler in transaction mode leaves those changes on whichever connections it chose, for the
next client to find. So pg_dump connects to us instead, and we run all its statements in one transaction
that never commits. It needs only PostgreSQL's simple query protocol.
"""

import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import BufferedRWPair
from struct import pack
from tempfile import TemporaryDirectory
from threading import Thread

import psycopg
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGconn

from fcc_workers import connections

Message = tuple[bytes, bytes]  # Its type, and its content.
_READY: Message = (b"Z", b"T")
_SETTINGS_THAT_LIBPQ_READS = (b"server_version", b"client_encoding", b"standard_conforming_strings")


@contextmanager
def relayed() -> Iterator[dict[str, str]]:
    """Give the libpq options with which one program connects to the relay, in a folder that is private."""
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/.s.PGSQL.5432")
        listener.listen()
        listener.settimeout(60)
        Thread(target=_serve, args=(listener, connections.unpooled()), daemon=True).start()
        yield {"host": folder, "port": "5432", "user": "fcc", "sslmode": "disable"}


def _serve(listener: socket.socket, server: psycopg.Connection) -> None:
    """Serve one client. If either side fails we hang up on the other, and pg_dump then reports a failure."""
    with (
        closing(server),
        suppress(OSError, psycopg.Error),
        listener.accept()[0] as accepted,
        accepted.makefile("rwb") as client,
    ):
        for kind, content in _conversation(client, server.pgconn):
            client.write(pack("!ci", kind, len(content) + 4) + content)


def _conversation(client: BufferedRWPair, server: PGconn) -> Iterator[Message]:
    def read() -> bytes:
        return client.read(int.from_bytes(client.read(4)) - 4)

    read()  # The client's user and database, which do not matter.
    server.exec_(b"BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
    yield b"R", pack("!i", 0)  # No password is needed.
    for name in _SETTINGS_THAT_LIBPQ_READS:
        yield b"S", b"%s\0%s\0" % (name, server.parameter_status(name))
    while True:
        yield _READY
        client.flush()
        if client.read(1) != b"Q":
            return
        yield from _answer(server, read().removesuffix(b"\0"))


def _answer(server: PGconn, query: bytes) -> Iterator[Message]:
    result = server.exec_(query)
    columns = range(result.nfields)
    if result.status == ExecStatus.COPY_OUT:
        yield b"H", pack("!bh", 0, 0)
        while (row := server.get_copy_data(0))[0] > 0:
            yield b"d", bytes(row[1])
        yield b"c", b""
        [result] = iter(server.get_result, None)
    elif result.status == ExecStatus.TUPLES_OK:
        # After each name come its table, type and format. Zeros mean that it is plain text.
        names = (b"%s\0%s" % (result.fname(column), bytes(18)) for column in columns)
        yield b"T", pack("!h", len(columns)) + b"".join(names)
        for index in range(result.ntuples):
            values = (result.get_value(index, column) for column in columns)
            cells = (pack("!i", -1) if one is None else pack("!i", len(one)) + one for one in values)
            yield b"D", pack("!h", len(columns)) + b"".join(cells)
    if result.status == ExecStatus.FATAL_ERROR:
        yield b"E", b"SERROR\0M%s\0\0" % result.error_message.removeprefix(b"ERROR:").strip()
    else:
        yield b"C", b"%s\0" % result.command_status

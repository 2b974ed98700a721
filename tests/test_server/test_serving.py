import lzma
import select
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from ipaddress import ip_network

import httpx
import pytest

from fcc_workers.local.ports import free_port
from fcc_workers.test_server import witness
from tests.support.speed_server import speed_server
from tests.support.wait import wait_for

TAG = "a-tag-that-nobody-can-guess"
client = httpx.Client(trust_env=False)


@pytest.fixture
def server():
    with speed_server(bytes=10**9) as server:
        yield server


def connect(server, request=b"", source="127.0.0.1"):
    connection = socket.create_connection(("127.0.0.1", server.port), 10, (source, 0))
    connection.sendall(request)
    return connection


def status(connection):
    return int(connection.recv(12)[9:])


def test_a_download_has_its_size_and_cannot_be_compressed(server):
    body = client.get(f"{server.url}/download/1000001?fcc=7").content
    assert len(body) == 1_000_001 <= len(lzma.compress(body, preset=0))


def test_a_timed_download_has_no_length_and_ends_by_itself():
    with speed_server() as server:
        with client.stream("GET", f"{server.url}/any/dntimebasedmode_1.txt?tag={TAG}") as answer:
            count = sum(map(len, answer.iter_raw()))
        seen = client.get(f"{server.url}/seen/{TAG}").json()
    assert "content-length" not in answer.headers
    assert seen["seconds"] >= 0.99 and count <= seen["bytes"] < count + 1000


@pytest.mark.parametrize(
    ("head", "last"),
    [
        (b"PUT /upload HTTP/1.1\r\nContent-Length: 5\r\n\r\n1234", b"5"),
        (
            b"POST /uptimebasedmode_9.txt HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n",
            b"0\r\n\r\n",
        ),
        (b"PUT /upload/file HTTP/1.0\r\n\r\n1234", None),
    ],
)
def test_an_upload_is_answered_only_after_its_last_byte(server, head, last):
    with connect(server, head) as connection:
        assert select.select([connection], [], [], 0.2)[0] == []
        connection.sendall(last) if last else connection.shutdown(socket.SHUT_WR)
        assert status(connection) == 200


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ("GET /download/1000000001 HTTP/1.1\r\n", 400),
        ("GET /dntimebasedmode_999.txt HTTP/1.1\r\n", 400),
        ("GET /download/-1 HTTP/1.1\r\n", 404),
        (f"GET /seen/{TAG} HTTP/1.1\r\n", 404),
        ("PUT /download/1 HTTP/1.1\r\n", 404),
        ("PUT /upload HTTP/1.1\r\nContent-Length: 1000000001\r\n", 413),
        ("PUT /upload HTTP/1.1\r\nContent-Length: -1\r\n", 400),
        ("PUT /upload HTTP/1.1\r\nContent-Length: many\r\n", 400),
        ("PUT /upload HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffffffff", 413),
    ],
)
def test_a_request_that_is_wrong_or_too_large_is_refused_at_once(server, sent, expected):
    with connect(server, f"{sent}\r\n".encode()) as connection:
        assert status(connection) == expected


def test_the_witness_adds_up_the_connections_of_one_tag_and_says_nothing_else(server):
    for tag in (TAG, TAG, "short"):
        client.put(f"{server.url}/upload?fcc=1&tag={tag}", content=bytes(300_000))
    seen = client.get(f"{server.url}/seen/{TAG}").json()
    assert seen.keys() == {"bytes", "seconds"} and seen["bytes"] == 600_000
    assert client.get(f"{server.url}/seen/short").status_code == 404


def test_the_witness_counts_what_arrived_of_a_download_and_not_what_waited_to_be_sent(server):
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect(("127.0.0.1", server.port))
        connection.sendall(f"GET /download/100000000?tag={TAG} HTTP/1.1\r\n\r\n".encode())
        assert len(connection.makefile("rb").read(100_000)) == 100_000
    assert 90_000 < client.get(f"{server.url}/seen/{TAG}").json()["bytes"] < 125_000


def test_the_witness_forgets_its_oldest_tag(server, monkeypatch):
    monkeypatch.setattr(witness, "MOST_TAGS", 2)
    for number in range(3):
        client.put(f"{server.url}/upload?tag={TAG}{number}", content=b"x")
    assert [client.get(f"{server.url}/seen/{TAG}{n}").status_code for n in range(3)] == [404, 200, 200]


def test_connections_are_bounded_for_each_address_and_in_all():
    with speed_server(connections=3, connections_per_address=2) as server:
        with ExitStack() as held:
            for source, room in (("127.0.0.1", 2), ("127.0.0.2", 1)):
                for _ in range(room):
                    held.enter_context(connect(server, source=source))
                assert status(held.enter_context(connect(server, source=source))) == 503
            assert len(server.connections) == 3
        wait_for(lambda: not server.connections)
        assert client.get(f"{server.url}/download/1").status_code == 200


def test_the_addresses_of_one_ipv6_network_share_a_bound():
    ours, theirs = socket.socketpair()
    with speed_server([ip_network("2001:db8::/32")], connections_per_address=1) as server, ours, theirs:
        addresses = "2001:db8::1", "2001:db8::2", "2001:db8:0:1::1"
        assert [server.verify_request(ours, (address, 1)) for address in addresses] == [True, False, True]


def test_a_connection_that_trickles_is_ended():
    with speed_server(seconds=0.2) as server, connect(server, b"GET /download/1 HTTP/1.1\r\nA: ") as slow:

        def ended():
            with suppress(OSError):
                slow.send(b"a")
                return False
            return True

        assert wait_for(ended, timeout=10)


@pytest.mark.parametrize(
    ("address", "admitted"),
    [("192.0.2.9", True), ("::ffff:192.0.2.9", True), ("::1", True), ("198.51.100.9", False)],
)
def test_only_loopback_and_the_allowed_networks_are_admitted(address, admitted):
    ours, theirs = socket.socketpair()
    with speed_server([ip_network("192.0.2.0/24")]) as server, ours, theirs:
        assert server.verify_request(ours, (address, 1)) == admitted
        assert admitted or status(theirs) == 403


@pytest.mark.slow
def test_the_command_serves_loopback_with_no_settings_and_names_what_is_wrong():
    port = free_port()
    command = [sys.executable, "-m", "fcc_workers.cli", "test-server", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert f"on 127.0.0.1 port {port}, to this machine." in process.stdout.readline()
            assert len(client.get(f"http://127.0.0.1:{port}/download/5").content) == 5
            again = subprocess.run(command, capture_output=True, text=True)
        finally:
            process.terminate()
    assert again.stderr == f"fcc: cannot listen on 127.0.0.1 port {port}: Address already in use\n"
